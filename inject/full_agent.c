/* The full agent is the call agent with what --heap and --callers need. This file passes each call on to
 * those two. The full agent's own code uses no vector register, thread-local storage or allocator. */
#include "inject/arch/machine.h"
#include "inject/callers/callers.h"
#include "inject/heap/open_calls.h"

void observe_call_has_begun(struct channel *channel, struct channel_thread *thread)
{
    struct shared_tables *tables = tables_of(agent_control);
    uint32_t depth = channel_depth(thread);
    if (RARELY(!tables || !depth--))
        return;
    uint32_t entry = thread->calls[depth].entry % CHANNEL_ENTRIES;
    if (USUALLY(tables->callers.entries[entry].style))
        callers_on_begin(tables, thread, depth);
    if (RARELY(tables->wants_heap))
        heap_on_call_begin(channel, tables, thread, depth);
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
    if (USUALLY(tables) && RARELY(tables->wants_heap))
        heap_on_call_end(channel, tables, thread, depth, failed);
}
