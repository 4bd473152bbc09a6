/* Which call is open, for the rest of the deep agent. */
#include "inject/full_agent.h"

static uint64_t *open_call(const struct channel *channel, const struct annex *annex,
                           const struct channel_thread *thread, uint32_t depth)
{
    return (uint64_t *)&annex
        ->open_calls[depth % CHANNEL_DEPTH][(size_t)(thread - channel->threads) % CHANNEL_THREADS];
}

void deep_call_has_begun(struct channel *channel, struct channel_thread *thread)
{
    struct annex *annex = annex_of(agent_control);
    uint32_t depth = ledger_depth(thread);
    if (RARELY(!annex || !depth--))
        return;
    uint32_t entry = thread->calls[depth].entry % CHANNEL_ENTRIES;
    if (USUALLY(annex->callers.entries[entry].style))
        callers_on_begin(annex, thread, depth);
    if (USUALLY(!annex->wants_heap))
        return;
    stack_walk_catch_up(annex);
    annex->newest_call = *open_call(channel, annex, thread, depth) =
        CALL_KEY(entry, CHANNEL_ADD(annex->entries[entry].calls, 1) + 1);
}

static bool is_asked_about(const struct annex *annex, const struct channel_thread *thread, uint32_t depth)
{
    return USUALLY(annex->callers.entries[thread->calls[depth].entry % CHANNEL_ENTRIES].style) &&
           USUALLY(annex->callers.interpreter == ledger_thread_word(0));
}

void deep_call_is_returning(struct channel_thread *thread, uint64_t stack, uint64_t now)
{
    struct annex *annex = annex_of(agent_control);
    uint32_t depth = ledger_depth(thread);
    if (USUALLY(annex && depth-- && thread->calls[depth].stack == stack) &&
        is_asked_about(annex, thread, depth))
        callers_on_return(annex, thread, depth, now);
}

void deep_call_has_ended(struct channel *channel, struct channel_thread *thread, uint32_t depth,
                         uint64_t duration, bool failed)
{
    struct annex *annex = annex_of(agent_control);
    if (USUALLY(annex) && is_asked_about(annex, thread, depth))
        callers_on_end(annex, thread, depth, duration);
    if (RARELY(!annex) || USUALLY(!annex->wants_heap))
        return;
    uint64_t *call = open_call(channel, annex, thread, depth);
    if (failed)
        heap_note_failure(&annex->heap, *call);
    if (annex->newest_call == *call)
        annex->newest_call =
            depth ? *open_call(channel, annex, thread, depth - 1) : CHANNEL_ADD(annex->pauses, 1) + 1;
    CHANNEL_WRITE(*call, 0);
}

uint64_t deep_current_call(const struct control_page *control, const struct annex *annex)
{
    struct channel *channel = (struct channel *)control->channel;
    const struct channel_thread *thread = ledger_find_thread(channel, ledger_thread_word(0));
    uint32_t depth = ledger_depth(thread);
    return depth ? *open_call(channel, annex, thread, depth - 1) : CHANNEL_READ(annex->newest_call);
}
