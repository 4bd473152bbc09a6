#include "inject/check/transfers.h"

#include "inject/check/calls.h"
#include "inject/check/guard.h"
#include "inject/check/problems.h"

enum {
    MOST_HOST_FRAMES = 8
};

bool transfer_check(const struct hook *hook)
{
    uint64_t start = hook->arguments[1], wanted = hook->arguments[2];
    struct guarded_block *block = guard_block_at(start);
    if (!block || !wanted)
        return false;
    uint64_t end = block->start + block->size;
    bool is_freed = block->state == BLOCK_FREED, starts_early = start < block->address;
    if (!is_freed && !starts_early && start <= end && wanted <= end - start)
        return false;

    /* Asking for too much is harmless if less comes, so the result decides. */
    guard_open(block);
    int64_t moved = (int64_t)(hook->call->result = HEAP_FORWARDER(hook->call, false));
    if (moved <= 0 || (!is_freed && !starts_early && start + (uint64_t)moved <= end))
        return true;
    bool fills = hook->function == HEAP_FILL_BUFFER;
    struct problem problem = {is_freed       ? PROBLEM_USE_AFTER_FREE
                              : starts_early ? PROBLEM_UNDERFLOW
                                             : PROBLEM_OVERFLOW,
                              fills ? ACTION_WRITE : ACTION_READ,
                              .entry = heap_entry_id(hook->tables, hook_call_key(hook)) ?: block->entry};
    struct short_stack stack;
    bool has_stack = checked_route(hook, MOST_HOST_FRAMES, &stack);
    problem_report_about(hook->tables, problem, block,
                         problem.kind == PROBLEM_OVERFLOW && start < end ? end : start,
                         has_stack ? &stack : NULL);
    block->reported_writes |= fills << problem.kind;
    return true;
}
