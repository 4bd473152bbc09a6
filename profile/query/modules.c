#include "profile/query/modules.h"

#include "profile/model/ownership.h"

const struct model_module *query_module(const struct model *model, uint32_t id)
{
    return model_module(model, id);
}

const struct model_entry *query_entry(const struct model *model, uint32_t id)
{
    return model_entry(model, id);
}

const char *query_thread_name(const struct model *model, int32_t pid, int32_t tid)
{
    uint32_t row = table_find(&model->threads, (int32_t[]){pid, tid});
    return row == TABLE_NONE ? NULL : query_thread(model, row)->name;
}

const struct model_thread *query_thread(const struct model *model, size_t row)
{
    return table_row(&model->threads, row);
}

const char *query_label_with_build(struct model *model, uint32_t module, const char *name)
{
    return model_label_with_build(model, module, name);
}

bool query_has_later_build(const struct model *model, const struct model_module *module)
{
    return model_has_later_build(model, module);
}

char *query_rebuild_command(const struct model *model, const struct model_module *module, const char *options)
{
    struct build build = {module->path, model_source_names(module), NULL, options};
    for (size_t i = 0; i < model->entries.count; i++) {
        const struct model_entry *entry = table_row(&model->entries, i);
        if (entry->module == module->id && entry->kind == ENTRY_GATEWAY)
            build.gateway = entry->symbol;
    }
    return host_rebuild_command(model->host, &build);
}

bool query_is_own(const struct model *model, const struct model_module *module)
{
    return owner_of_module(model, module) == OWNER_USER;
}

const struct source_file *query_source(struct model *model, uint32_t module, const char *path)
{
    return model_source(model, module, path);
}

const struct machine_code *query_code_at(struct model *model, uint32_t module, uint64_t address)
{
    return model_code_at(model, module, address);
}

struct string_pool *query_strings(struct model *model)
{
    return &model->strings;
}
