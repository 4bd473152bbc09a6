#include "inject/check/allocations.h"

#include "inject/check/budget.h"
#include "inject/check/calls.h"
#include "inject/check/canary.h"
#include "inject/check/damage.h"
#include "inject/check/releases.h"
#include "inject/check/watch.h"
#include "inject/heap/blocks.h"

enum {
    MOST_HOST_FRAMES = 8, /* What the host allocates from deeper down is for a callback. */
    MALLOC_ALIGNMENT = 16,
    LARGEST_HEADER = 128,
};

static enum block_family family_of(enum heap_function function, enum route route)
{
    if (route != ROUTE_DIRECT)
        return route == ROUTE_HOST_API ? FAMILY_HOST_MEMORY : FAMILY_UNKNOWN;
    return function == HEAP_NEW              ? FAMILY_NEW
           : function == HEAP_NEW_ARRAY      ? FAMILY_NEW_ARRAY
           : function == HEAP_SPECIAL_MALLOC ? FAMILY_UNKNOWN
                                             : FAMILY_MALLOC;
}

/* Returns 0 for an alignment that the allocator would refuse or round up. */
static uint64_t alignment_of(const struct hook *hook)
{
    uint64_t asked = hook->function == HEAP_MEMALIGN         ? hook->arguments[0]
                     : hook->function == HEAP_POSIX_MEMALIGN ? hook->arguments[1]
                                                             : MALLOC_ALIGNMENT;
    if (asked & (asked - 1) || asked < sizeof asked || hook->function == HEAP_SPECIAL_MALLOC)
        return 0;
    return asked > MALLOC_ALIGNMENT ? asked : MALLOC_ALIGNMENT;
}

static enum route route_of(const struct hook *hook, struct short_stack *stack)
{
    /* The host's own new comes to malloc through the C++ runtime. */
    bool may_be_for_host = check_followed & FOLLOW_NEW ||
                           (check_followed & FOLLOW_MALLOC &&
                            stack_walk_kind_of_caller(hook->tables, hook->call) != MODULE_LIBRARY);
    enum route route = checked_route(hook, may_be_for_host ? MOST_HOST_FRAMES : 0, stack);
    const struct checked_call *call = route == ROUTE_HOST ? checked_call_of(hook) : NULL;
    return route != ROUTE_HOST || (call && host_checkers[call->style].followed & FOLLOW_NEW) ? route
                                                                                             : ROUTE_NONE;
}

static bool guard(const struct hook *hook, const struct guard_order *order, enum route route)
{
    struct check_table *check = &hook->tables->check;
    struct guarded_block *block = order->alignment ? guard_allocate(check, order) : NULL;
    if (!block)
        return false;
    hook->call->result = block->address;
    if (hook->function == HEAP_POSIX_MEMALIGN) {
        *(uint64_t *)hook->arguments[0] = block->address;
        hook->call->result = 0;
    }
    damage_note_new_block(block);
    /* What is made for a host's API is watched once that hands it out. */
    if (route != ROUTE_HOST_API)
        watch_guarded(check, block, PRIORITY_USUAL);
    return true;
}

/* Returns whether the block got a canary. */
static bool forward_with_padding(const struct hook *hook, uint64_t size)
{
    enum heap_function function = hook->function;
    bool pads = function <= HEAP_REALLOC && size && !(size >> GUARDED_HEAP_BITS) &&
                hook->tables->check.has_one_allocator;
    struct hooked_call *call = hook->call;
    uint64_t first = call->arguments[0], second = call->arguments[1];
    if (pads) {
        call->arguments[function == HEAP_REALLOC] = size + PADDING;
        call->arguments[1] = function == HEAP_CALLOC ? 1 : call->arguments[1];
    }
    call->result = HEAP_FORWARDER(call, false);
    call->arguments[0] = first;
    call->arguments[1] = second;
    if (pads && call->result)
        canary_lay(call->result + size, PADDING);
    return pads;
}

static void move_contents(const struct hook *hook, struct guarded_block *old, uint64_t size,
                          const struct short_stack *stack)
{
    uint64_t began = agent_clock();
    if (hook->call->result)
        __builtin_memcpy((void *)hook->call->result, (const void *)old->address,
                         size < old->size ? size : old->size);
    budget_charge(EXPENSE_PAGES, agent_clock() - began);
    if (hook->call->result || !size)
        damage_inspect_and_free(hook->tables, old, stack);
}

/* Every call is forwarded if it is not done here. An allocator may call itself, and must not be given a
 * guarded block then, since it looks at the block's header. */
static void allocate_directly(const struct hook *hook, struct heap_block *tracked)
{
    struct shared_tables *tables = check_tables(hook->tables);
    struct hooked_call *call = hook->call;
    uint64_t resized = hook->function == HEAP_REALLOC ? call->arguments[0] : 0;
    struct guarded_block *old = guard_block_at(resized);
    struct guard_order order;
    order.size = hook_size(hook);
    order.stack.frames[0] = 0;
    enum route route = tables ? route_of(hook, &order.stack) : ROUTE_NONE;
    order.alignment = alignment_of(hook);
    order.is_zeroed = hook->function == HEAP_CALLOC;
    order.family = family_of(hook->function, route);
    order.entry = route ? heap_entry_id(tables, hook_call_key(hook)) : 0;
    if (old)
        call->arguments[0] = 0;

    enum coverage coverage = COVERAGE_UNCHECKED;
    /* A guarded block is copied at each realloc, which would make growing one by small steps slow. */
    bool may_guard = route && (!resized || (old && budget_allows(EXPENSE_PAGES)));
    if (old && !order.size)
        call->result = 0;
    else if (may_guard && guard(hook, &order, route))
        coverage = COVERAGE_GUARDED;
    else if (!tracked || !tables)
        call->result = HEAP_FORWARDER(call, false);
    else if ((tracked->has_canary = forward_with_padding(hook, order.size)))
        coverage = COVERAGE_CANARY_ONLY;
    if (old)
        move_contents(hook, old, order.size, &order.stack);
    if (tracked)
        tracked->family = order.family;
    if (route && order.size)
        CHANNEL_ADD(tables->check.coverage[coverage], 1);
}

static void allocate_through_host(const struct hook *hook, struct heap_block *tracked)
{
    struct check_table *check = &hook->tables->check;
    uint64_t unchecked = check->coverage[COVERAGE_UNCHECKED];
    bool is_array = hook->function >= HEAP_HOST_CREATE;
    hook->call->result = checked_forward(hook, FOLLOW_MALLOC | (is_array ? FOLLOW_NEW : 0));
    tracked->family = is_array ? FAMILY_HOST_ARRAY : FAMILY_HOST_MEMORY;
    struct guarded_block *block = guard_block_at(hook->call->result);
    if (block && is_array && block->address == hook->call->result)
        block->family = FAMILY_HOST_ARRAY;
    if (block && !is_array &&
        (hook->function == HEAP_HOST_STRING || block->size < hook_size(hook) + LARGEST_HEADER))
        watch_guarded(check, block, PRIORITY_USUAL);
    else if (hook->call->result && !(block && is_array) && unchecked == check->coverage[COVERAGE_UNCHECKED] &&
             hook->function != HEAP_HOST_REALLOC)
        CHANNEL_ADD(check->coverage[COVERAGE_OF_HOST], 1);
}

void allocate_checked(const struct hook *hook, struct heap_block *tracked)
{
    if (!HEAP_IS_HOSTS(hook->function))
        allocate_directly(hook, tracked);
    else if (check_tables(hook->tables))
        allocate_through_host(hook, tracked);
    else
        hook->call->result = HEAP_FORWARDER(hook->call, false);
}

bool allocation_tell_size(const struct hook *hook)
{
    const struct guarded_block *guarded = guard_block_at(hook->arguments[0]);
    struct heap_block tracked;
    if (guarded)
        hook->call->result = guarded->size;
    else if (hook->tables && heap_find_block(&hook->tables->heap, hook->arguments[0], &tracked) &&
             tracked.has_canary)
        hook->call->result = tracked.size;
    else
        return false;
    return true;
}
