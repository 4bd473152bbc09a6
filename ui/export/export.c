#include "ui/export/export.h"

#include "base/memory.h"
#include "profile/query/calls.h"
#include "profile/query/modules.h"
#include "profile/query/stacks.h"

#include <stdlib.h>

const char *export_function_name(struct model *model, uint32_t id)
{
    const struct function *function = query_function(model, id);
    return query_label_with_build(model, function->module, function->name);
}

const char **export_function_names(struct report *report, bool needs_modules)
{
    struct model *model = report->model;
    const struct profile *profile = &report->profile;
    struct owner {
        const char *name, *module; /* The module is NULL if there are several. */
    };
    CLEANUP(table_done) struct table owners;
    table_init(&owners, sizeof(const char *), sizeof(struct owner));
    for (size_t i = 0; needs_modules && i < profile->function_count + profile->heap.count; i++) {
        const struct function *function =
            i < profile->function_count
                ? &profile->functions[i].function
                : query_function(model, profile->heap.rows[i - profile->function_count].function);
        const struct model_module *module = query_module(model, function->module);
        if (!module || !module->watched)
            continue;
        size_t known = owners.count;
        struct owner *owner = table_intern_row(&owners, &function->name);
        owner->module = owners.count > known || owner->module == module->name ? module->name : NULL;
    }
    size_t count = query_id_counts(model).functions;
    const char **names = memory_resize(NULL, count * sizeof *names);
    for (uint32_t id = 0; id < count; id++) {
        const struct function *function = query_function(model, id);
        uint32_t row = table_find(&owners, &function->name);
        names[id] = export_function_name(model, id);
        const struct model_module *module = query_module(model, function->module);
        if (module && row != TABLE_NONE && !((const struct owner *)table_row(&owners, row))->module) {
            AUTO_FREE char *name = text_format("%s [%s]", function->name,
                                               query_label_with_build(model, module->id, module->name));
            names[id] = string_pool_add(query_strings(model), name);
        }
    }
    return names;
}

const char *export_root_name(struct model *model, const struct leaf *leaf, uint32_t outermost_frame)
{
    if (leaf->cell->key.flags & SAMPLE_TRUNCATED)
        return "[truncated]";
    if (leaf->cell->key.flags & SAMPLE_WORKER)
        return "[worker threads]";
    const char *module = profile_module_label_of(model, query_frame(model, outermost_frame)->function);
    return *module ? module : "[no module]";
}

void export_stack_fill(struct export_stack *stack, const struct model *model, const struct leaf *leaf)
{
    stack->count = 0;
    for (uint32_t id = leaf->frame; id != NONE; id = query_frame(model, id)->caller)
        stack->count++;
    if (stack->count > stack->room)
        stack->frames =
            memory_resize(stack->frames, (stack->room = 2 * stack->count) * sizeof *stack->frames);
    size_t at = stack->count;
    for (uint32_t id = leaf->frame; at > 0; id = query_frame(model, id)->caller)
        stack->frames[--at] = id;
}

void export_stack_done(struct export_stack *stack)
{
    free(stack->frames);
}

char *export_on_one_line(const char *text)
{
    char *line = text_as_utf8(text);
    for (char *at = line; *at; at++)
        *at = (unsigned char)*at < ' ' || *at == 0x7f ? ' ' : *at;
    return line;
}
