#include "inject/check/calls.h"

#include "inject/check/damage.h"

enum {
    CHECKED_CALLS = 32
};

static struct checked_call calls[CHECKED_CALLS];
uint32_t checked_calls_in_use, check_open_calls, check_followed;

static uint32_t bit_of(const struct checked_call *call)
{
    return 1U << (call - calls);
}

static struct checked_call *find(uint64_t stack)
{
    for (uint32_t rest = CHANNEL_READ(checked_calls_in_use); rest; rest &= rest - 1) {
        struct checked_call *call = &calls[__builtin_ctz(rest)];
        if (call->stack == stack)
            return call;
    }
    return NULL;
}

struct checked_call *checked_call_of(const struct hook *hook)
{
    const struct channel_call *open = channel_innermost(heap_this_thread(hook->control));
    return open ? find(open->stack) : NULL;
}

/* Threads may undo each other's changes here, which only leaves some of the host's blocks unguarded. */
static void follow_open_calls(void)
{
    uint32_t followed = 0;
    for (uint32_t rest = CHANNEL_READ(check_open_calls); rest; rest &= rest - 1)
        followed |= host_checkers[calls[__builtin_ctz(rest)].style % STYLE_COUNT].followed;
    check_followed = followed;
}

uint64_t checked_forward(const struct hook *hook, uint32_t followed)
{
    check_followed |= followed;
    uint64_t result = HEAP_FORWARDER(hook->call, true);
    follow_open_calls();
    return result;
}

static void stop_checking(struct checked_call *call)
{
    __atomic_fetch_and(&check_open_calls, ~bit_of(call), __ATOMIC_RELAXED);
    follow_open_calls();
    while (call->input_count)
        CHANNEL_WRITE(call->data[--call->input_count].record.state, BLOCK_UNUSED);
}

static void release(struct shared_tables *tables, struct checked_call *call)
{
    stop_checking(call);
    if (call->outputs.copy)
        damage_inspect_and_free(tables, call->outputs.copy, NULL);
    if (call->inputs.copy)
        damage_inspect_and_free(tables, call->inputs.copy, NULL);
    call->stack = 0;
    __atomic_fetch_and(&checked_calls_in_use, ~bit_of(call), __ATOMIC_RELEASE);
}

void checked_call_forget(uint64_t stack)
{
    struct checked_call *call = find(stack);
    if (call)
        release(NULL, call);
}

/* Records run out only if calls fail at many depths. One that was deeper than the new call is then given up.
 */
static struct checked_call *claim(uint64_t stack)
{
    for (uint32_t rest = ~checked_calls_in_use ? 0 : ~check_open_calls; rest; rest &= rest - 1) {
        struct checked_call *old = &calls[__builtin_ctz(rest)];
        if (old->thread == arch_thread_key() && old->stack < stack)
            release(NULL, old);
    }
    for (uint32_t free; (free = ~CHANNEL_READ(checked_calls_in_use));) {
        uint32_t bit = free & -free;
        if (!(__atomic_fetch_or(&checked_calls_in_use, bit, __ATOMIC_ACQUIRE) & bit))
            return &calls[__builtin_ctz(bit)];
    }
    return NULL;
}

void checked_call_begin(struct shared_tables *tables, const struct channel_call *begun)
{
    struct checked_call *call = claim(begun->stack);
    if (!call)
        return;
    uint32_t index = begun->entry % CHANNEL_ENTRIES;
    call->thread = arch_thread_key();
    call->stack = begun->stack;
    call->frame = tables->entries[index].frame;
    call->entry = tables->entries[index].id;
    call->style = tables->check.entries[index].style % STYLE_COUNT;
    call->outputs = call->inputs = (struct guarded_list){0};
    call->seen_inputs = 0;
    uint64_t *words = (uint64_t *)begun->stack;
    /* Other code may call an entry with arguments of its own choosing. */
    if (call->style && stack_walk_kind_at(tables, words[WRAPPER_RETURN_ADDRESS]) == MODULE_HOST)
        host_checkers[call->style].begin(tables, call, words + WRAPPER_ARGUMENTS,
                                         words + WRAPPER_RETURN_ADDRESS + 1,
                                         tables->check.entries[index].argument_count);
    __atomic_fetch_or(&check_open_calls, bit_of(call), __ATOMIC_RELAXED);
    follow_open_calls();
}

uint64_t checked_call_guard_list(struct shared_tables *tables, const struct checked_call *call,
                                 struct guarded_list *list, enum block_family family)
{
    struct guard_order order = {list->count * sizeof *list->original,
                                sizeof *list->original,
                                false,
                                family,
                                call->entry,
                                {{call->frame}}};
    list->copy = guard_allocate(&tables->check, &order);
    if (!list->copy)
        return (uint64_t)list->original;
    for (uint32_t i = 0; i < list->count; i++)
        ((uint64_t *)list->copy->start)[i] = list->original[i];
    return list->copy->start;
}

void checked_call_return(struct shared_tables *tables, uint64_t stack)
{
    struct checked_call *call = find(stack);
    if (!call)
        return;
    for (uint32_t i = 0; call->outputs.copy && i < call->outputs.count; i++)
        call->outputs.original[i] = ((const uint64_t *)call->outputs.copy->start)[i];
    if (tables) {
        for (uint32_t i = 0; i < call->input_count; i++)
            input_compare(tables, &call->data[i]);
        if (host_checkers[call->style].check_outputs)
            host_checkers[call->style].check_outputs(tables, call);
        damage_inspect_recent(tables);
    }
    release(tables, call);
}

void checked_call_abandon(struct shared_tables *tables, uint64_t stack)
{
    struct checked_call *call = find(stack);
    if (call)
        stop_checking(call);
    if (call && tables)
        damage_inspect_recent(tables);
}
