/* Which call is open, for the rest of the deep agent. */
#include "inject/full_agent.h"

static uint64_t *open_call(const struct channel *channel, const struct shared_tables *tables,
                           const struct channel_thread *thread, uint32_t depth)
{
    return (uint64_t *)&tables
        ->open_calls[depth % CHANNEL_DEPTH][(size_t)(thread - channel->threads) % CHANNEL_THREADS];
}

void observe_call_has_begun(struct channel *channel, struct channel_thread *thread)
{
    struct shared_tables *tables = tables_of(agent_control);
    uint32_t depth = channel_depth(thread);
    if (RARELY(!tables || !depth--))
        return;
    uint32_t entry = thread->calls[depth].entry % CHANNEL_ENTRIES;
    if (USUALLY(tables->callers.entries[entry].style))
        callers_on_begin(tables, thread, depth);
    if (USUALLY(!tables->wants_heap))
        return;
    stack_walk_catch_up(tables);
    tables->newest_call = *open_call(channel, tables, thread, depth) =
        CALL_KEY(entry, CHANNEL_ADD(tables->entries[entry].calls, 1) + 1);
}

static bool is_asked_about(const struct shared_tables *tables, const struct channel_thread *thread,
                           uint32_t depth)
{
    return USUALLY(tables->callers.entries[thread->calls[depth].entry % CHANNEL_ENTRIES].style) &&
           USUALLY(tables->callers.interpreter == arch_thread_word(0));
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
    if (USUALLY(tables) && is_asked_about(tables, thread, depth))
        callers_on_end(tables, thread, depth, duration);
    if (RARELY(!tables) || USUALLY(!tables->wants_heap))
        return;
    uint64_t *call = open_call(channel, tables, thread, depth);
    if (failed)
        heap_note_failure(&tables->heap, *call);
    if (tables->newest_call == *call)
        tables->newest_call =
            depth ? *open_call(channel, tables, thread, depth - 1) : CHANNEL_ADD(tables->pauses, 1) + 1;
    CHANNEL_WRITE(*call, 0);
}

uint64_t heap_current_call(const struct control_page *control, const struct shared_tables *tables)
{
    struct channel *channel = (struct channel *)control->channel;
    const struct channel_thread *thread = channel_find_thread(channel, arch_thread_word(0));
    uint32_t depth = channel_depth(thread);
    return depth ? *open_call(channel, tables, thread, depth - 1) : CHANNEL_READ(tables->newest_call);
}
