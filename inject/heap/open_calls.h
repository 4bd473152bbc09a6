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
