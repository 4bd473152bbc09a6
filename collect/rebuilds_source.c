#include "collect/rebuilds_source.h"

#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

struct file_seen {
    uint64_t signature;
    uint64_t differs_since; /* The file has differed from the loaded build since then, or it is 0. */
    bool was_unloaded;
};

struct rebuilds {
    struct file_seen *files; /* These are in the order of the model's modules. */
    size_t count;
    uint64_t next_check;
};

/* Builds are compared by build-id, so that `touch` or the same build again is no change. */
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

static void check_module(const struct model *model, struct model_module *module, struct file_seen *seen)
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
    if (module->stale_since && !module->pinned_by)
        module->pinned_by = symbolizer_unique_symbol(module->symbolizer);
}

static void check_modules(void *state, struct collection *collection)
{
    struct rebuilds *rebuilds = state;
    struct model *model = &collection->model;
    while (rebuilds->count < model->modules.count)
        APPEND(rebuilds->files, rebuilds->count);
    for (size_t i = 0; i < model->modules.count; i++) {
        struct model_module *module = table_row(&model->modules, i);
        if (module->watched || module->is_own)
            check_module(model, module, &rebuilds->files[i]);
    }
}

/* A check can wait for the loop's next turn, so this never asks to be woken. */
static uint64_t keep_up(void *state, struct collection *collection)
{
    struct rebuilds *rebuilds = state;
    uint64_t start = clock_now();
    if (start >= rebuilds->next_check) {
        check_modules(rebuilds, collection);
        rebuilds->next_check = start + MAX(SECOND / 2, 100 * (clock_now() - start));
    }
    return UINT64_MAX;
}

static void done(void *state)
{
    free(((struct rebuilds *)state)->files);
}

const struct source rebuilds_source = {
    .state_size = sizeof(struct rebuilds), .keep_up = keep_up, .finish = check_modules, .done = done};
