#include "tracer/send/reporter.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Working in batches wakes this thread and the view far less often than the host is sampled. */
#define BATCH_INTERVAL (25 * MILLISECOND)

struct reporter *reporter_new(struct queue *queue, int socket)
{
    struct reporter *reporter = memory_zeroed(sizeof *reporter);
    reporter->queue = queue;
    reporter->outbox.socket = socket;
    reporter->unwinder = unwinder_new();
    return reporter;
}

static void send_file(struct reporter *reporter, struct event event, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return;
    event.module.device = status.st_dev;
    event.module.inode = status.st_ino;
    if (outbox_add(&reporter->outbox, &event, NULL))
        outbox_add_file(&reporter->outbox, fd);
}

static uint32_t announce_container(struct reporter *reporter, struct container *container)
{
    if (container && !container->announced) {
        container->announced = true;
        send_file(reporter, (struct event){.type = EVENT_ROOT}, container->namespace);
        send_file(reporter, (struct event){EVENT_ROOT, .module.id = container->id}, container->root);
    }
    return container ? container->id : 0;
}

void reporter_announce_module(struct reporter *reporter, struct module *module)
{
    if (module->announced && module->announced_as_watched == module->watched)
        return;
    module->announced = true;
    module->announced_as_watched = module->watched;
    const struct image *image = module->image;
    AUTO_FREE char *tail = text_format("%s%c%s", module->path, '\0', image->build_id);
    struct event event = {
        .type = EVENT_MODULE,
        .tail_size = (uint32_t)(strlen(module->path) + strlen(image->build_id) + 2),
        .time = clock_now(),
        .module = {module->id, module->announced_as_watched, image->when_opened.st_dev,
                   image->when_opened.st_ino, module->built, module->is_part_of_host,
                   announce_container(reporter, module->container), 0},
    };
    int copy = module->announced_as_watched && module_is_huge(module) ? file_snapshot(image->fd) : -1;
    struct stat status;
    if (copy >= 0 && fstat(copy, &status) == 0) {
        *APPEND(reporter->own_files, reporter->own_file_count) = copy;
        event.module.device = status.st_dev;
        event.module.inode = status.st_ino;
    }
    if (outbox_add(&reporter->outbox, &event, tail) && image_is_unchanged(image))
        outbox_add_file(&reporter->outbox, copy >= 0 ? copy : image->fd);
}

static void do_job(struct reporter *reporter, struct job *job)
{
    if (job->kind == JOB_EVENT) {
        const struct event *event = (const void *)job->payload;
        outbox_add(&reporter->outbox, event, event_tail(event));
    } else if (job->kind == JOB_MODULE) {
        reporter_announce_module(reporter, *(struct module **)(void *)job->payload);
    } else if (job->kind == JOB_TABLES) {
        const struct tables_job *tables = (const void *)job->payload;
        send_file(reporter,
                  (struct event){EVENT_TABLES, .pid = tables->pid,
                                 .module = {.id = tables->id, .offset = tables->offset}},
                  tables->file);
        *APPEND(reporter->own_files, reporter->own_file_count) = tables->file;
    } else {
        struct raw_sample *sample = (void *)job->payload;
        reporter_add_sample(reporter, sample);
        shared_thread_release(sample->shared);
        layout_release(sample->view.layout);
    }
}

static void report_losses(struct reporter *reporter)
{
    uint64_t lost = atomic_exchange(&reporter->queue->lost_samples, 0);
    if (lost)
        outbox_add(&reporter->outbox,
                   &(struct event){.type = EVENT_LOST, .time = clock_now(), .lost = {lost}}, NULL);
}

void reporter_run(struct reporter *reporter)
{
    for (bool closed = false; !closed;) {
        for (struct job *job = queue_take_all(reporter->queue, BATCH_INTERVAL, &closed), *next; job;
             job = next) {
            next = job->next;
            do_job(reporter, job);
            free(job);
        }
        outbox_send(&reporter->outbox);
        while (!reporter->outbox.file_count && reporter->own_file_count)
            file_close(&reporter->own_files[--reporter->own_file_count]);
        reporter->queue->view_is_behind = outbox_is_crowded(&reporter->outbox);
        if (!reporter->queue->view_is_behind || closed)
            report_losses(reporter);
    }
}

void reporter_finish(struct reporter *reporter)
{
    outbox_add(&reporter->outbox, &(struct event){.type = EVENT_ENDED, .time = clock_now()}, NULL);
    outbox_send_all(&reporter->outbox);
    for (size_t i = 0; i < reporter->in_uncounted_count; i++)
        shared_thread_release(reporter->in_uncounted_calls[i]);
    free(reporter->in_uncounted_calls);
    free(reporter->own_files);
    outbox_done(&reporter->outbox);
    unwinder_free(reporter->unwinder);
    free(reporter);
}
