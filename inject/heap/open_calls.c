#include "inject/heap/open_calls.h"

#include "inject/arch/machine.h"
#include "inject/heap/blocks.h"

static uint64_t *open_call(const struct channel *channel, const struct shared_tables *tables,
                           const struct channel_thread *thread, uint32_t depth)
{
    return (uint64_t *)&tables
        ->open_calls[depth % CHANNEL_DEPTH][(size_t)(thread - channel->threads) % CHANNEL_THREADS];
}

void heap_on_call_begin(const struct channel *channel, struct shared_tables *tables,
                        const struct channel_thread *thread, uint32_t depth)
{
    uint32_t entry = thread->calls[depth].entry % CHANNEL_ENTRIES;
    stack_walk_catch_up(tables);
    tables->newest_call = *open_call(channel, tables, thread, depth) =
        CALL_KEY(entry, CHANNEL_ADD(tables->entries[entry].calls, 1) + 1);
}

void heap_on_call_end(const struct channel *channel, struct shared_tables *tables,
                      const struct channel_thread *thread, uint32_t depth, bool failed)
{
    uint64_t *call = open_call(channel, tables, thread, depth);
    if (failed)
        heap_note_failure(&tables->heap, *call);
    if (tables->newest_call == *call)
        tables->newest_call =
            depth ? *open_call(channel, tables, thread, depth - 1) : CHANNEL_ADD(tables->pauses, 1) + 1;
    CHANNEL_WRITE(*call, 0);
}

struct channel_thread *heap_this_thread(const struct control_page *control)
{
    return channel_find_thread((struct channel *)control->channel, arch_thread_key());
}

uint64_t heap_current_call(const struct control_page *control, const struct shared_tables *tables)
{
    struct channel *channel = (struct channel *)control->channel;
    const struct channel_thread *thread = heap_this_thread(control);
    uint32_t depth = channel_depth(thread);
    return depth ? *open_call(channel, tables, thread, depth - 1) : CHANNEL_READ(tables->newest_call);
}
