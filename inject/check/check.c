#include "inject/check/check.h"

#include "inject/check/allocations.h"
#include "inject/check/api.h"
#include "inject/check/calls.h"
#include "inject/check/damage.h"
#include "inject/check/releases.h"
#include "inject/check/transfers.h"
#include "inject/heap/tracking.h"

static bool is_for_interpreter_only(enum heap_function function)
{
    return function == HEAP_HOST_FREE || function == HEAP_HOST_VECTOR || function == HEAP_HOST_API ||
           HEAP_IS_BETWEEN(function, HEAP_HOST_MALLOC, HEAP_KEEP_ARRAY) || function == HEAP_DESTROY_ARRAY;
}

/* Returns whether it has carried the call out. */
static bool check_api_call(const struct hook *hook)
{
    enum heap_function function = hook->function;
    if (is_for_interpreter_only(function))
        api_check_thread(hook);
    if (function == HEAP_ENTER_CRITICAL || function == HEAP_LEAVE_CRITICAL)
        api_note_critical(function == HEAP_ENTER_CRITICAL);
    if (function == HEAP_SET_DATA)
        release_check_hand_over(hook);
    if (HEAP_IS_BETWEEN(function, HEAP_GET_DATA, HEAP_GET_SIZE)) {
        api_hand_out(hook);
        return true;
    }
    if (function == HEAP_FILL_BUFFER || function == HEAP_SEND_BUFFER)
        return transfer_check(hook);
    return function == HEAP_HOST_VECTOR && host_allocate_vector(hook);
}

bool check_intercept(const struct hook *given)
{
    struct hook hook = *given, checked = *given;
    enum heap_function function = hook.function;
    hook.allocate = allocate_checked;
    checked.tables = check_tables(hook.tables);
    if (!checked.tables)
        check_open_calls = check_followed = 0;
    else if (check_api_call(&checked))
        return true;
    if (function == HEAP_USABLE_SIZE)
        return allocation_tell_size(&hook);

    struct short_stack stack;
    bool only_frees = HEAP_FREES(function) || function == HEAP_DESTROY_ARRAY;
    if ((only_frees || HEAP_RESIZES(function)) && !release_is_sound(&checked, &stack)) {
        if (only_frees)
            return true;
        if (hook.arguments == hook.call->arguments)
            hook.call->arguments[0] = 0;
    }
    if (hook.tables && heap_track(&hook))
        return true;
    if (HEAP_IS_ALLOCATORS(function)) {
        allocate_checked(&hook, NULL);
        return true;
    }
    /* The host's function may end in a jump to free, which must not pass for a call of the extension's. */
    if (checked.tables && (function == HEAP_HOST_FREE || function == HEAP_DESTROY_ARRAY)) {
        HEAP_FORWARDER(hook.call, true);
        return true;
    }
    struct guarded_block *block = function < HEAP_HOST_FREE ? guard_block_at(hook.arguments[0]) : NULL;
    if (block)
        damage_inspect_and_free(checked.tables, block, &stack);
    return block;
}
