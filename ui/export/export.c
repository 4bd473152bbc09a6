#include "ui/export/export.h"

#include "base/memory.h"
#include "profile/query_calls.h"

#include <stdlib.h>

const char *export_function_name(struct model *model, uint32_t id)
{
    const struct function *function = table_row(&model->stacks.functions, id);
    return model_label_with_build(model, function->module, function->name);
}

const char *export_root_name(struct model *model, const struct leaf *leaf, uint32_t outermost_frame)
{
    if (leaf->cell->key.flags & SAMPLE_TRUNCATED)
        return "[truncated]";
    if (leaf->cell->key.flags & SAMPLE_WORKER)
        return "[worker threads]";
    const char *module = profile_module_label_of(model, frames_at(&model->frames, outermost_frame)->function);
    return *module ? module : "[no module]";
}

void export_stack_fill(struct export_stack *stack, const struct model *model, const struct leaf *leaf)
{
    stack->count = 0;
    for (uint32_t id = leaf->frame; id != NONE; id = frames_at(&model->frames, id)->caller)
        stack->count++;
    if (stack->count > stack->room)
        stack->frames =
            memory_resize(stack->frames, (stack->room = 2 * stack->count) * sizeof *stack->frames);
    size_t at = stack->count;
    for (uint32_t id = leaf->frame; at > 0; id = frames_at(&model->frames, id)->caller)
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
