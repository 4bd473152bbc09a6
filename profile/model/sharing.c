#include "profile/model/sharing.h"

#include "base/memory.h"
#include "profile/model/ownership.h"

#include <string.h>

/* Each extension may reach the file from a folder of its own, as "fir/../common.c". */
static const char *without_detours(struct model *model, const char *path)
{
    AUTO_FREE char *plain = text_copy(path);
    for (char *back, *start;
         (back = strstr(plain, "/../")) && (start = memrchr(plain, '/', (size_t)(back - plain)));)
        memmove(start, back + strlen("/.."), strlen(back + strlen("/..")) + 1);
    return string_pool_add(&model->strings, plain);
}

/* The file may have been edited between two builds, and then its lines are others. */
static uint64_t version_of(struct model *model, const struct model_module *module, const char *path)
{
    const struct source_file *source = model_source(model, module->id, path);
    uint64_t hash = module->build;
    for (size_t i = 0; i < source->line_count; i++)
        hash = table_hash(source->lines[i], strlen(source->lines[i]) + 1, hash);
    return hash;
}

const struct file_facts *sharing_file(struct model *model, uint32_t id, const char *path)
{
    struct frames *frames = &model->frames;
    struct file_facts *file =
        table_intern_row(&frames->files, &(struct file_facts){.path = path, .module = id});
    if (file->shared_path)
        return file;
    const struct model_module *module = model_module(model, id);
    *file = (struct file_facts){path, id, path, id, owner_of_source(model, module, path)};
    if (file->owner != OWNER_USER || module->is_temporary || *path != '/')
        return file;
    struct shared_thing *shared = table_intern_row(
        &frames->shared_files, &(struct shared_thing){.path = without_detours(model, path),
                                                      .variant = version_of(model, module, path)});
    if (shared->is_set) {
        file->shared_path = shared->first_path;
        file->shared_module = shared->first;
    } else {
        *shared = (struct shared_thing){NULL, shared->path, shared->variant, path, id, true};
    }
    return file;
}

uint32_t sharing_line(struct model *model, uint32_t id)
{
    struct line line = *(const struct line *)table_row(&model->stacks.lines, id);
    const struct function *function = table_row(&model->stacks.functions, line.function);
    if (!function->file || !line.file || !model_module(model, function->module))
        return id;
    struct file_facts home = *sharing_file(model, function->module, function->file);
    struct shared_thing *shared = table_intern_row(
        &model->frames.shared_functions,
        &(struct shared_thing){.name = function->name,
                               .path = home.shared_path,
                               .variant = (uint64_t)home.shared_module << 1 | function->inlined});
    if (!shared->is_set) {
        shared->first = line.function;
        shared->is_set = true;
    }
    uint32_t first_module =
        ((const struct function *)table_row(&model->stacks.functions, shared->first))->module;
    if (first_module == function->module)
        return id;
    struct function_facts *facts = model->frames.functions;
    facts[shared->first].sharers += !facts[line.function].sharers;
    facts[line.function].sharers = 1;
    line.function = shared->first;
    line.file = sharing_file(model, function->module, line.file)->shared_path;
    return table_intern(&model->stacks.lines, &line);
}
