/* This keeps the key of each open call, so that a block can be tied to the call that allocated it. */
#pragma once

#include "inject/calls/tables.h"

/* `depth` is the call's index among the thread's open calls. */
void heap_on_call_begin(const struct channel *channel, struct shared_tables *tables,
                        const struct channel_thread *thread, uint32_t depth);
void heap_on_call_end(const struct channel *channel, struct shared_tables *tables,
                      const struct channel_thread *thread, uint32_t depth, bool failed);

/* Returns the key of the call that this thread is in or works for, or else of the pause between calls. */
uint64_t heap_current_call(const struct control_page *control, const struct shared_tables *tables);

/* Returns NULL for a thread that has never made a counted call. */
struct channel_thread *heap_this_thread(const struct control_page *control);

/* Returns the id that the entry of a call's key has in events, or 0 for a pause. */
static inline uint32_t heap_entry_id(const struct shared_tables *tables, uint64_t key)
{
    return key >> 48 ? tables->entries[((key >> 48) - 1) % CHANNEL_ENTRIES].id : 0;
}
