/* The full agent is the call agent with what --heap, --check and --callers need. This file passes each call
 * on to those three. The full agent's own code uses no vector register, thread-local storage or allocator. */
#include "inject/arch/machine.h"
#include "inject/callers/callers.h"
#include "inject/check/calls.h"
#include "inject/check/check.h"
#include "inject/heap/arrays.h"
#include "inject/heap/tracking.h"

static void allocate_unchecked(const struct hook *hook, struct heap_block *block)
{
    (void)block;
    hook->call->result = HEAP_FORWARDER(hook->call, false);
}

bool agent_intercept(struct hooked_call *call, struct control_page *control)
{
    agent_note_control(control);
    struct shared_tables *tables = tables_of(control);
    struct hook hook = {call,
                        control,
                        tables && tables->wants_heap ? tables : NULL,
                        HEAP_FUNCTION_OF(call->slot->entry),
                        call->arguments,
                        allocate_unchecked};
    struct plain_arguments plain;
    if (RARELY(hook.function != call->slot->entry)) {
        if (!host_arrays.read_arguments(call, &plain))
            return false;
        hook.arguments = plain.words;
    }
    return check_is_needed(hook.tables) ? check_intercept(&hook) : hook.tables && heap_track(&hook);
}

void observe_call_has_begun(struct channel *channel, struct channel_thread *thread)
{
    struct shared_tables *tables = tables_of(agent_control);
    uint32_t depth = channel_depth(thread);
    if (RARELY(!depth--))
        return;
    if (RARELY(checked_calls_in_use))
        checked_call_forget(thread->calls[depth].stack);
    if (RARELY(!tables))
        return;
    uint32_t entry = thread->calls[depth].entry % CHANNEL_ENTRIES;
    if (USUALLY(tables->callers.entries[entry].style))
        callers_on_begin(tables, thread, depth);
    if (RARELY(tables->wants_heap))
        heap_on_call_begin(channel, tables, thread, depth);
    if (RARELY(tables->wants_check))
        checked_call_begin(tables, &thread->calls[depth]);
}

void observe_entry_has_returned(uint64_t stack)
{
    if (RARELY(checked_calls_in_use))
        checked_call_return(check_tables(tables_of(agent_control)), stack);
}

static bool is_asked_about(const struct shared_tables *tables, const struct channel_thread *thread,
                           uint32_t depth)
{
    return USUALLY(tables->callers.entries[thread->calls[depth].entry % CHANNEL_ENTRIES].style) &&
           USUALLY(tables->callers.interpreter == arch_thread_key());
}

void observe_call_is_returning(struct channel_thread *thread, uint64_t stack, uint64_t now)
{
    struct shared_tables *tables = tables_of(agent_control);
    uint32_t depth = channel_depth(thread);
    if (USUALLY(tables && depth-- && thread->calls[depth].stack == stack) &&
        is_asked_about(tables, thread, depth))
        callers_on_return(tables, thread, depth, now);
}

void observe_call_has_ended(struct channel *channel, struct channel_thread *thread, uint32_t depth,
                            uint64_t duration, bool failed)
{
    struct shared_tables *tables = tables_of(agent_control);
    if (RARELY(failed) && tables)
        tables->host_caller = 0; /* An exception may have left a function that we called. */
    if (USUALLY(tables) && is_asked_about(tables, thread, depth))
        callers_on_end(tables, thread, depth, duration);
    if (RARELY(checked_calls_in_use))
        checked_call_abandon(check_tables(tables), thread->calls[depth].stack);
    if (USUALLY(tables) && RARELY(tables->wants_heap))
        heap_on_call_end(channel, tables, thread, depth, failed);
}

__attribute__((destructor)) static void note_exit(void)
{
    struct shared_tables *tables = agent_control ? tables_of(agent_control) : NULL;
    if (tables)
        tables->is_exiting = true;
}
