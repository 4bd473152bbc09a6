#include "profile/model/expand.h"

#include "base/memory.h"
#include "profile/model/fold.h"

static uint32_t expand(struct model *model, uint32_t frame, const struct stack_node *node)
{
    size_t count;
    const uint32_t *lines = model_lines_of(model, node, &count);
    frame_tree_learn_functions(model);
    while (count--) {
        frame = frame_tree_add(model, frame, lines[count]);
        fold_frame(model, frame, node);
    }
    return frame;
}

uint32_t frames_of_stack(struct model *model, uint32_t stack)
{
    struct frames *frames = &model->frames;
    if (stack == NO_STACK)
        return NONE;
    while (frames->node_count <= stack)
        APPEND(frames->of_node, frames->node_count);
    if (frames->of_node[stack])
        return frames->of_node[stack] - 1;

    AUTO_FREE uint32_t *unknown = NULL;
    size_t count = 0;
    for (; stack != NO_STACK && !frames->of_node[stack];
         stack = ((const struct stack_node *)table_row(&model->stacks.nodes, stack))->caller)
        *APPEND(unknown, count) = stack;
    uint32_t frame = stack == NO_STACK ? NONE : frames->of_node[stack] - 1;
    while (count--) {
        frame = expand(model, frame, table_row(&model->stacks.nodes, unknown[count]));
        frames->of_node[unknown[count]] = frame + 1;
    }
    return frame;
}
