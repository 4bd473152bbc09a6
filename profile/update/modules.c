#include "profile/update/modules.h"

#include "base/memory.h"
#include "profile/model/ownership.h"
#include "symbols/libraries.h"

#include <unistd.h>

enum {
    MOST_READ_AHEAD = 64
};

static const char *root_prefix(struct model *model, uint32_t id)
{
    for (size_t i = 0; id && i < model->root_count; i++) {
        if (model->roots[i].id == id && model->roots[i].fd >= 0) {
            AUTO_FREE char *prefix = text_format("/proc/self/fd/%d", model->roots[i].fd);
            return string_pool_add(&model->strings, prefix);
        }
    }
    return "";
}

/* The sources are read at once, before the user edits them for the next build, or a tool such as Rcpp deletes
 * its copy. */
static void keep_sources(struct model *model, const struct model_module *module)
{
    const char *path;
    for (size_t i = 0; i < MOST_READ_AHEAD && (path = symbolizer_unit_source(module->symbolizer, i)); i++)
        model_source(model, module->id, path);
}

static bool is_in_place(const struct model_module *module, const char *path, int mode)
{
    AUTO_FREE char *reachable = text_format("%s%s", module->root, path);
    return *path == '/' && access(reachable, mode) == 0;
}

/* An installer compiles in a folder that it then deletes, while a developer's sources stay. */
static bool has_its_sources(const struct model_module *module)
{
    const char *path;
    for (size_t i = 0; i < MOST_READ_AHEAD && (path = symbolizer_unit_source(module->symbolizer, i)); i++)
        if (!owner_is_installer(path) && is_in_place(module, path, R_OK))
            return true;
    return false;
}

static bool is_own(const struct model_module *module, bool is_used_by_host)
{
    if (module->is_part_of_host || *module->path != '/')
        return false;
    if (!module->watched &&
        (is_used_by_host || library_is_well_known(module->name) || owner_is_installer(module->path) ||
         !symbolizer_unit_source(module->symbolizer, 0)))
        return false;
    AUTO_FREE char *folder = text_folder(module->path);
    bool is_anothers = is_in_place(module, folder, F_OK) && !is_in_place(module, folder, W_OK);
    return !(owner_is_installer(module->path) || is_anothers) || has_its_sources(module);
}

/* Whose code a frame is depends on what is watched. */
void modules_note_watched(struct model *model)
{
    if (!model->has_watched)
        frames_forget(&model->frames);
    model->has_watched = true;
}

/* A module comes a second time if it turns out to be an extension. */
void modules_apply(struct model *model, const struct event *event, const char *path, const char *build_id,
                   int fd)
{
    struct model_module *module = table_intern_row(&model->modules, &event->module.id);
    module->path = path;
    module->build_id = build_id;
    module->name = string_pool_add(&model->strings, text_file_name(module->path));
    module->watched = event->module.watched;
    module->built = event->module.built;
    module->is_part_of_host = event->module.is_part_of_host;
    module->root = root_prefix(model, event->module.root);
    symbolizer_close(module->symbolizer);
    module->symbolizer = symbolizer_open(fd, module->root, module->path, &model->strings);
    module->is_temporary = hosts_recognise(NAME_OF_TEMPORARY_BUILD, path);
    module->is_mpi = library_is_mpi(module->name);
    model->has_mpi |= module->is_mpi;
    module->is_own = is_own(module, event->module.is_used_by_host);
    if (module->watched || module->is_own)
        keep_sources(model, module);
    if (module->watched)
        modules_note_watched(model);
    if (module->build) {
        frames_forget(&model->frames);
        return;
    }
    module->build = 1;

    /* Ids follow load order, though a module that is not watched is announced only when it is sampled. */
    for (size_t i = 0; i < model->modules.count; i++) {
        struct model_module *other = table_row(&model->modules, i);
        if (other != module && other->name == module->name) {
            (other->id < module->id ? module : other)->build++;
            if (model_modules_are_rivals(module, other))
                module->has_other_builds = other->has_other_builds = true;
        }
    }
}
