#include "profile/query/addresses.h"

#include "base/memory.h"
#include "profile/model/model.h"
#include "profile/query/stacks.h"

static bool is_recursive(const struct model *model, uint32_t id)
{
    /* An address that recurs has a function that does. */
    uint32_t frame = model->frames.of_node[id] - 1;
    if (frames_at(&model->frames, frame)->flags & FIRST_OF_FUNCTION)
        return false;
    const struct stack_node *node = query_stack_node(model, id), *outer = node;
    do
        outer = outer->caller == NO_STACK ? NULL : query_stack_node(model, outer->caller);
    while (outer && outer->location != node->location);
    return outer;
}

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(((const struct address_row *)a)->address, ((const struct address_row *)b)->address);
}

static uint64_t *sum_nodes(const struct profile *profile, const struct model *model)
{
    uint64_t *node_ns = memory_zeroed(model->frames.node_count * sizeof *node_ns);
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++)
        node_ns[leaf->stack] += times_sum(leaf->times);
    for (uint32_t id = (uint32_t)model->frames.node_count; id-- > 0;)
        if (query_stack_node(model, id)->caller != NO_STACK)
            node_ns[query_stack_node(model, id)->caller] += node_ns[id];
    return node_ns;
}

/* Returns the innermost location of the stack that is in the module, or NONE. */
static uint32_t location_in(const struct model *model, uint32_t stack, uint32_t module)
{
    for (; stack != NO_STACK; stack = query_stack_node(model, stack)->caller) {
        uint32_t id = query_stack_node(model, stack)->location;
        if (query_location(model, id)->frame.module == module)
            return id;
    }
    return NONE;
}

struct address_row *profile_addresses(const struct profile *profile, const struct model *model,
                                      uint32_t function, size_t *count)
{
    AUTO_FREE uint64_t *node_ns = sum_nodes(profile, model);
    AUTO_FREE struct {
        uint64_t self_ns, total_ns;
        bool is_folded_in;
    } *sums = memory_zeroed(model->stacks.locations.count * sizeof *sums);
    uint32_t module = query_function(model, function)->module;
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        sums[query_stack_node(model, leaf->stack)->location].self_ns += leaf->times.cpu_ns;
        uint32_t location = frames_at(&model->frames, leaf->frame)->function == function
                                ? location_in(model, leaf->stack, module)
                                : NONE;
        if (location != NONE)
            sums[location].is_folded_in = true;
    }
    for (uint32_t id = 0; id < model->frames.node_count; id++)
        if (node_ns[id] && !is_recursive(model, id))
            sums[query_stack_node(model, id)->location].total_ns += node_ns[id];

    struct address_row *rows = NULL;
    *count = 0;
    for (uint32_t id = 0; id < model->stacks.locations.count; id++) {
        const struct location *location = query_location(model, id);
        if (!sums[id].total_ns || location->frame.module != module)
            continue;
        struct address_row *row = APPEND(rows, *count);
        *row = (struct address_row){location->frame.address, sums[id].self_ns, sums[id].total_ns, id,
                                    sums[id].is_folded_in};
        for (size_t i = 0; i < location->line_count; i++)
            row->in_function |= query_location_line(model, location, i)->function == function;
    }
    memory_sort(rows, *count, sizeof *rows, compare_addresses);
    return rows;
}

bool profile_address_is_at(const struct model *model, const struct address_row *row, const char *file,
                           unsigned number)
{
    const struct location *location = query_location(model, row->location);

    for (size_t i = 0; i < location->line_count; i++) {
        const struct line *line = query_location_line(model, location, i);
        if (line->file == file && line->number == number)
            return true;
    }
    return false;
}

uint32_t profile_callee_of_instruction(const struct profile *profile, const struct model *model,
                                       uint32_t module, struct address_range instruction)
{
    AUTO_FREE uint64_t *node_ns = sum_nodes(profile, model);
    AUTO_FREE uint64_t *sums = memory_zeroed(model->stacks.functions.count * sizeof *sums);
    uint32_t best = NONE;
    for (uint32_t id = 0; id < model->frames.node_count; id++) {
        const struct stack_node *node = query_stack_node(model, id);
        const struct location *site =
            node_ns[id] && node->caller != NO_STACK
                ? query_location(model, query_stack_node(model, node->caller)->location)
                : NULL;
        if (!site || site->frame.module != module || !range_holds(instruction, site->frame.address))
            continue;
        const struct location *inside = query_location(model, node->location);
        uint32_t callee = query_location_line(model, inside, inside->line_count - 1)->function;
        sums[callee] += node_ns[id];
        best = best == NONE || sums[callee] > sums[best] ? callee : best;
    }
    return best;
}
