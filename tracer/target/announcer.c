#include "tracer/target/announcer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum announcement {
    NOT_ANNOUNCED,
    ANNOUNCED,
    ANNOUNCED_AS_WATCHED
};

/* This says what the view has been told of each module, container or entry, by its id. */
struct announcements {
    enum announcement *by_id;
    size_t count;
};

struct announcer {
    struct announcements modules, containers, entries;
};

struct announcer *announcer_new(void)
{
    return memory_zeroed(sizeof(struct announcer));
}

void announcer_free(struct announcer *announcer)
{
    free(announcer->modules.by_id);
    free(announcer->containers.by_id);
    free(announcer->entries.by_id);
    free(announcer);
}

/* Records the announcement, and returns whether it differs from the last one. */
static bool is_news(struct announcements *told, uint32_t id, enum announcement announcement)
{
    while (told->count <= id)
        APPEND(told->by_id, told->count);
    bool differs = told->by_id[id] != announcement;
    told->by_id[id] = announcement;
    return differs;
}

static uint32_t send_container(struct announcer *announcer, struct outbox *outbox,
                               const struct container *container)
{
    if (container && is_news(&announcer->containers, container->id, ANNOUNCED)) {
        outbox_add_with_file(outbox, (struct event){.type = EVENT_ROOT}, container->namespace);
        outbox_add_with_file(outbox, (struct event){EVENT_ROOT, .module.id = container->id}, container->root);
    }
    return container ? container->id : 0;
}

void announcer_send(struct announcer *announcer, struct outbox *outbox, const struct module *module)
{
    bool watched = module->watched;
    if (!is_news(&announcer->modules, module->id, watched ? ANNOUNCED_AS_WATCHED : ANNOUNCED))
        return;
    const struct image *image = module->image;
    AUTO_FREE char *tail = text_format("%s%c%s", module->path, '\0', image->build_id);
    struct event event = {
        .type = EVENT_MODULE,
        .tail_size = (uint32_t)(strlen(module->path) + strlen(image->build_id) + 2),
        .time = clock_now(),
        .module = {module->id, watched, image->when_opened.st_dev, image->when_opened.st_ino, module->built,
                   module->traits.is_part_of_host, module->is_used_by_host,
                   send_container(announcer, outbox, module->container), 0},
    };
    int copy =
        watched && module_is_huge(module) && !module->traits.is_installed ? file_snapshot(image->fd) : -1;
    struct stat status;
    if (copy >= 0 && fstat(copy, &status) == 0) {
        outbox_close_when_sent(outbox, copy);
        event.module.device = status.st_dev;
        event.module.inode = status.st_ino;
    }
    if (outbox_add(outbox, &event, tail) && image_is_unchanged(image))
        outbox_add_file(outbox, copy >= 0 ? copy : image->fd);
}

void announcer_send_entry(struct announcer *announcer, struct outbox *outbox, const struct entry *entry,
                          enum probe_kind probes)
{
    const struct entry_point *point = &entry->point;
    if (!point->is_provisional || !is_news(&announcer->entries, entry->id, ANNOUNCED))
        return;
    announcer_send(announcer, outbox, entry->module);
    const char *reason = point->obstacle ?: probes == PROBE_NONE ? PROBES_ARE_OFF : "";
    AUTO_FREE char *tail = text_format("%s%c%s%c%s", point->name, '\0', point->symbol, '\0', reason);
    struct event event = entry_event(entry, *reason ? PROBE_NONE : probes);
    event.entry.is_reminder = true;
    event.time = clock_now();
    event.tail_size = (uint32_t)(strlen(point->name) + strlen(point->symbol) + strlen(reason) + 3);
    outbox_add(outbox, &event, tail);
}

struct module_job {
    struct announcer *announcer;
    const struct module *module;
};

static void run_job(void *payload, struct outbox *outbox)
{
    const struct module_job *job = payload;
    announcer_send(job->announcer, outbox, job->module);
}

void announcer_send_later(struct announcer *announcer, struct queue *queue, const struct module *module)
{
    struct job *job = job_new(run_job, sizeof(struct module_job));
    *(struct module_job *)(void *)job->payload = (struct module_job){announcer, module};
    queue_add(queue, job, true);
}
