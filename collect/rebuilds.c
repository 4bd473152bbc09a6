#include "collect/rebuilds.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* By build-id, so that `touch` or the same build again is no change. */
static bool is_another_build(const struct model_module *module, const char *path, const struct stat *status)
{
    struct error ignored;
    int fd = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    struct image *image = fd < 0 ? NULL : image_open(fd, &ignored);
    bool differs =
        image && (*module->build_id || *image->build_id ? strcmp(image->build_id, module->build_id) != 0
                                                        : status->st_mtime > module->built);
    image_close(image);
    return differs;
}

static uint64_t time_of_change(const struct model *model, const struct stat *status)
{
    struct timespec today;
    clock_gettime(CLOCK_REALTIME, &today);
    uint64_t age = clock_between(clock_from_timespec(status->st_ctim), clock_from_timespec(today));
    return MAX(clock_between(age, clock_now()), model->started);
}

/* Leaves the answer as it was once no host can be asked. */
static void check_if_unloaded(const struct model *model, const struct model_module *module,
                              bool *was_unloaded)
{
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct model_process *process = table_row(&model->processes, i);
        AUTO_FREE char *path = text_format("/proc/%d/maps", process->pid);
        AUTO_FREE char *maps = process->of_interest ? file_read_whole(path, NULL) : NULL;
        if (maps && *maps && !(*was_unloaded = !strstr(maps, module->path)))
            return;
    }
}

static void look_at(const struct model *model, struct model_module *module, struct file_seen *seen)
{
    AUTO_FREE char *path = text_format("%s%s", module->root, module->path);
    struct stat status;
    module->stale_since = 0;
    if (model_has_later_build(model, module) || stat(path, &status) != 0)
        return;
    uint64_t signature =
        table_hash(&status.st_ctim, sizeof status.st_ctim, status.st_ino ^ (uint64_t)status.st_size);
    if (signature != seen->signature)
        *seen = (struct file_seen){signature,
                                   is_another_build(module, path, &status)
                                       ? seen->differs_since ?: time_of_change(model, &status)
                                       : 0,
                                   false};
    if (seen->differs_since && !seen->was_unloaded)
        check_if_unloaded(model, module, &seen->was_unloaded);
    /* Octave unloads everything as it exits, which does not undo the calls that ran the old code. */
    if (!seen->was_unloaded || model_time_in_module_since(model, module->id, seen->differs_since))
        module->stale_since = seen->differs_since;
}

void rebuilds_look(struct rebuilds *rebuilds, struct model *model, bool is_last)
{
    uint64_t start = clock_now();
    if (start < rebuilds->next_look && !is_last)
        return;
    while (rebuilds->count < model->modules.count)
        APPEND(rebuilds->files, rebuilds->count);
    for (size_t i = 0; i < model->modules.count; i++) {
        struct model_module *module = table_row(&model->modules, i);
        if (module->watched)
            look_at(model, module, &rebuilds->files[i]);
    }
    rebuilds->next_look = start + MAX(SECOND / 2, 100 * (clock_now() - start));
}

void rebuilds_done(struct rebuilds *rebuilds)
{
    free(rebuilds->files);
}
