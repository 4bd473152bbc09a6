#include "inject/check/releases.h"

#include "inject/calls/readable.h"
#include "inject/check/calls.h"
#include "inject/check/canary.h"
#include "inject/check/problems.h"
#include "inject/heap/blocks.h"

enum {
    MOST_HOST_FRAMES = 8
};

static enum problem_action action_of(enum heap_function function)
{
    switch (function) {
    case HEAP_DELETE:
        return ACTION_DELETE;
    case HEAP_DELETE_ARRAY:
        return ACTION_DELETE_ARRAY;
    case HEAP_HOST_FREE:
    case HEAP_HOST_REALLOC:
        return ACTION_HOST_FREE;
    case HEAP_DESTROY_ARRAY:
        return ACTION_DESTROY;
    case HEAP_SET_DATA:
        return ACTION_HAND_OVER;
    default:
        return ACTION_FREE;
    }
}

/* An array that the host made inside another one counts only as its memory. */
static const uint32_t right_actions[BLOCK_FAMILIES] = {
    [FAMILY_UNKNOWN] = UINT32_MAX,
    [FAMILY_MALLOC] = 1 << ACTION_FREE,
    [FAMILY_NEW] = 1 << ACTION_DELETE,
    [FAMILY_NEW_ARRAY] = 1 << ACTION_DELETE_ARRAY,
    [FAMILY_HOST_MEMORY] = 1 << ACTION_HOST_FREE | 1 << ACTION_DESTROY | 1 << ACTION_HAND_OVER,
    [FAMILY_HOST_ARRAY] = 1 << ACTION_DESTROY,
};

static bool is_of_allocator(enum block_family family)
{
    return family >= FAMILY_MALLOC && family <= FAMILY_NEW_ARRAY;
}

/* Describes a block that is tracked but not guarded as if it were both. */
static void describe_tracked(struct shared_tables *tables, const struct heap_block *tracked,
                             struct guarded_block *block)
{
    *block = (struct guarded_block){.state = BLOCK_LIVE,
                                    .family = tracked->family % BLOCK_FAMILIES,
                                    .entry = heap_entry_id(tables, tracked->call),
                                    .address = tracked->address,
                                    .start = tracked->address,
                                    .size = tracked->size,
                                    .run = tables->check.run};
    heap_stack_of_block(&tables->heap, tracked, &block->allocated);
}

static bool is_variable(const struct hook *hook, uint64_t address)
{
    return (address > (uint64_t)hook->call && address + GUARDED_PAGE < readable_stack_end()) ||
           stack_walk_kind_at(hook->tables, address) == MODULE_WATCHED;
}

static unsigned number_of_input(const struct hook *hook, uint64_t array)
{
    const struct checked_call *call = checked_call_of(hook);
    for (uint32_t i = 0; call && i < call->inputs.count; i++)
        if (call->inputs.original[i] == array)
            return i + 1;
    return 0;
}

/* Returns what is known of the address, which may be put in `scratch`, or NULL. */
static const struct guarded_block *identify(const struct hook *hook, uint64_t address, bool is_direct,
                                            struct guarded_block *scratch)
{
    struct shared_tables *tables = hook->tables;
    struct heap_block tracked;
    unsigned input = is_direct && hook->function == HEAP_DESTROY_ARRAY ? number_of_input(hook, address) : 0;
    const struct guarded_block *guarded = guard_block_at(address);
    if (guarded && !input)
        return guarded;
    if (!input && heap_find_block(&tables->heap, address, &tracked)) {
        describe_tracked(tables, &tracked, scratch);
        uint64_t damage =
            tracked.has_canary ? canary_mend(address + tracked.size, PADDING, PROBLEM_OVERFLOW) : 0;
        if (damage)
            problem_report_about(
                tables, (struct problem){PROBLEM_OVERFLOW, ACTION_UNSEEN_WRITE, .entry = scratch->entry},
                scratch, damage, NULL);
        return scratch;
    }
    if (!input && !(is_direct && is_variable(hook, address)))
        return NULL;
    *scratch = (struct guarded_block){.state = BLOCK_LIVE,
                                      .family = input ? FAMILY_INPUT : FAMILY_NOT_HEAP,
                                      .argument = (uint8_t)input,
                                      .address = address,
                                      .start = address};
    return scratch;
}

static bool judge(const struct hook *hook, uint64_t address, struct short_stack *stack)
{
    enum problem_action action = action_of(hook->function);
    enum route route = checked_route(hook, MOST_HOST_FRAMES, stack);
    if (!route)
        *stack = (struct short_stack){{stack_walk_frame_of(hook->tables, hook->call)}};
    bool is_direct = route == ROUTE_DIRECT, is_for_host = action >= ACTION_HOST_FREE;
    /* A host's own calls of its API may do what an extension must not. */
    if (is_for_host && !is_direct)
        return true;
    struct guarded_block scratch;
    const struct guarded_block *block = identify(hook, address, is_direct, &scratch);
    if (!block)
        return true;
    enum block_family family = block->family % BLOCK_FAMILIES;
    /* A host may put a header of its own in front of what it hands out. */
    bool is_inside = address != block->address && (!is_for_host || is_of_allocator(family));
    bool is_freed = block->state == BLOCK_FREED;
    bool may_be_alias = !hook->tables->check.has_one_allocator && is_of_allocator(family) && !is_for_host;
    if (!is_inside && !is_freed && (!is_direct || may_be_alias || right_actions[family] >> action & 1))
        return true;
    /* A collector frees a vector again only after the extension has used it too late, which is the problem.
     */
    if (is_freed && family == FAMILY_HOST_VECTOR && !is_direct)
        return false;
    struct problem problem = {!is_freed || is_inside       ? PROBLEM_WRONG_FREE
                              : action == ACTION_HAND_OVER ? PROBLEM_USE_AFTER_FREE
                                                           : PROBLEM_DOUBLE_FREE,
                              action,
                              .entry = heap_entry_id(hook->tables, hook_call_key(hook)) ?: block->entry};
    problem_report_about(hook->tables, problem, block, address, stack);
    return !is_inside && !is_freed && !is_for_host && is_of_allocator(family);
}

bool release_is_sound(const struct hook *hook, struct short_stack *stack)
{
    stack->frames[0] = 0;
    uint64_t address = hook->arguments[0];
    /* Most of what gets here is the host's own business, which needs no walk. */
    if (hook->tables && address && stack_walk_kind_of_caller(hook->tables, hook->call) == MODULE_HOST &&
        (action_of(hook->function) >= ACTION_HOST_FREE ||
         (!guard_block_at(address) && !CHANNEL_READ(hook->tables->heap.chains[heap_chain_of(address)]))))
        return true;
    if (hook->tables && address)
        return judge(hook, address, stack);
    const struct guarded_block *block =
        action_of(hook->function) < ACTION_HOST_FREE ? guard_block_at(address) : NULL;
    return !block || (block->address == address && block->state != BLOCK_FREED);
}

void release_check_hand_over(const struct hook *hook)
{
    struct short_stack stack;
    if (hook->arguments[1])
        judge(hook, hook->arguments[1], &stack);
}
