#include "inject/check/api.h"

#include "inject/check/calls.h"
#include "inject/check/problems.h"
#include "inject/check/watch.h"

enum {
    HOLDERS = 64,
    MOST_HOST_FRAMES = 4,
};

static uint64_t in_critical[HOLDERS];

static uint64_t *place_of_thread(void)
{
    return &in_critical[(arch_thread_key() * UINT64_C(0x9e3779b97f4a7c15) >> 40) % HOLDERS];
}

void api_note_critical(bool is_inside)
{
    if (is_inside || *place_of_thread() == arch_thread_key())
        *place_of_thread() = is_inside ? arch_thread_key() : 0;
}

void api_check_thread(const struct hook *hook)
{
    /* R's allocator works on any thread, one at a time, and data.table relies on that. */
    bool is_vector = hook->function == HEAP_HOST_VECTOR;
    if (heap_this_thread(hook->control) || (is_vector && *place_of_thread() == arch_thread_key()))
        return;
    struct short_stack stack;
    enum route route = checked_route(hook, is_vector ? MOST_HOST_FRAMES : 0, &stack);
    uint64_t key = hook_call_key(hook);
    /* The body of a parallel region may end in a jump, so that the call seems to come from the runtime. */
    if (!route && key >> 48 && hook->function == HEAP_HOST_API &&
        stack_walk_kind_of_caller(hook->tables, hook->call) == MODULE_LIBRARY) {
        stack = (struct short_stack){{stack_walk_frame_of(hook->tables, hook->call),
                                      hook->tables->entries[((key >> 48) - 1) % CHANNEL_ENTRIES].frame}};
        route = ROUTE_DIRECT;
    }
    if (route && route != ROUTE_HOST_API)
        problem_report(
            hook->tables,
            &(struct problem){PROBLEM_API_OFF_THREAD, ACTION_CALL, .entry = heap_entry_id(hook->tables, key)},
            &stack);
}

/* Returns whether the array is an argument. */
static bool check_if_input(const struct hook *hook, uint64_t data)
{
    struct checked_call *call = checked_call_of(hook);
    unsigned argument = 0;
    for (uint32_t i = 0; call && i < call->inputs.count && !argument; i++)
        argument = call->inputs.original[i] == hook->arguments[0] ? i + 1 : 0;
    uint64_t bit = UINT64_C(1) << argument % 64;
    if (!argument || call->seen_inputs & bit || call->input_count == CHECKED_INPUTS)
        return argument;
    call->seen_inputs |= bit;
    if (!input_is_affordable(&hook->tables->check, call->frame, argument))
        return true;
    struct input_order order = {
        data,     host_checkers[call->style].size_of_input(hook->tables, hook->arguments[0]),
        argument, call->entry,
        true,     false,
        {{0}}};
    order.stands_alone = input_fills_its_block(data, order.size);
    checked_route(hook, 0, &order.stack);
    if (order.size)
        input_begin(&hook->tables->check, &call->data[call->input_count++], &order);
    return true;
}

void api_hand_out(const struct hook *hook)
{
    bool is_data = hook->function == HEAP_GET_DATA;
    uint64_t part = hook->call->result = checked_forward(hook, is_data ? 0 : FOLLOW_MALLOC);
    if (!part || hook->function == HEAP_GET_SIZE || (is_data && check_if_input(hook, part)))
        return;
    struct guarded_block *block = guard_block_at(part);
    if (block && block->state == BLOCK_LIVE)
        watch_guarded(&hook->tables->check, block, is_data ? PRIORITY_USUAL : PRIORITY_LOW);
}
