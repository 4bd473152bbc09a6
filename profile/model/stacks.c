#include "profile/model/stacks.h"

#include "base/memory.h"

#include <stdlib.h>

/* This allows about 16 MB of tree. Only deep recursion with many call sites needs that much. */
enum {
    MOST_NODES = 1 << 20
};

void stacks_init(struct stacks *stacks)
{
    *stacks = (struct stacks){0};
    table_init(&stacks->nodes, sizeof(struct stack_node), sizeof(struct stack_node));
    table_init(&stacks->locations, sizeof(struct event_frame), sizeof(struct location));
    table_init(&stacks->functions, sizeof(struct function), sizeof(struct function));
    table_init(&stacks->lines, sizeof(struct line), sizeof(struct line));
    table_init(&stacks->called_names, offsetof(struct called_name, name), sizeof(struct called_name));
}

void stacks_done(struct stacks *stacks)
{
    table_done(&stacks->nodes);
    table_done(&stacks->locations);
    table_done(&stacks->functions);
    table_done(&stacks->lines);
    table_done(&stacks->called_names);
    free(stacks->location_lines);
}

uint32_t stacks_intern(struct stacks *stacks, const struct event_frame *frames, size_t count, bool *cut)
{
    return stacks_intern_below(stacks, NO_STACK, frames, count, cut);
}

uint32_t stacks_intern_node(struct stacks *stacks, struct stack_node node, bool *cut)
{
    uint32_t id = *cut                               ? TABLE_NONE
                  : stacks->nodes.count < MOST_NODES ? table_intern(&stacks->nodes, &node)
                                                     : table_find(&stacks->nodes, &node);
    *cut = id == TABLE_NONE;
    return *cut ? table_intern(&stacks->nodes, &(struct stack_node){NO_STACK, node.location}) : id;
}

uint32_t stacks_intern_below(struct stacks *stacks, uint32_t stack, const struct event_frame *frames,
                             size_t count, bool *cut)
{
    *cut = false;
    for (size_t i = count; i > 0;) {
        i = *cut ? 0 : i - 1;
        stack = stacks_intern_node(
            stacks, (struct stack_node){stack, table_intern(&stacks->locations, &frames[i])}, cut);
    }
    return stack;
}

void stacks_resolve(struct stacks *stacks, struct location *location, struct symbolizer *symbolizer,
                    struct string_pool *strings)
{
    struct source_frame frames[MOST_SOURCE_FRAMES] = {
        {.function = symbolizer ? NULL : string_pool_add(strings, "[code in no file]")}};
    stacks_name(stacks, location, frames,
                symbolizer ? symbolizer_resolve(symbolizer, location->frame.address, frames) : 1);
}

void stacks_name(struct stacks *stacks, struct location *location, const struct source_frame *frames,
                 size_t count)
{
    location->first_line = (uint32_t)stacks->location_line_count;
    location->line_count = (uint32_t)count;
    for (const struct source_frame *frame = frames; frame < frames + count; frame++) {
        struct function function = {frame->function, frame->function_file, location->frame.module,
                                    frame->inlined, frame->unoptimized};
        bool has_line = frame->file && frame->line;
        struct line line = {has_line ? frame->file : NULL, has_line ? frame->line : 0,
                            table_intern(&stacks->functions, &function)};
        *APPEND(stacks->location_lines, stacks->location_line_count) = table_intern(&stacks->lines, &line);
    }
}
