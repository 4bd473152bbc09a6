/* This decides which calls to ask the interpreter about. Asking takes microseconds, so it is done for every
 * slow call, and for short ones by a draw in proportion to their time. A call that fails cannot be asked
 * about at its end, so calls are asked about as they begin whenever that is affordable. */
#pragma once

#include "inject/calls/tables.h"

/* `depth` is the call's index among the thread's open calls. */
void callers_on_begin(struct shared_tables *tables, struct channel_thread *thread, uint32_t depth);
void callers_on_return(struct shared_tables *tables, const struct channel_thread *thread, uint32_t depth,
                       uint64_t now);
void callers_on_end(struct shared_tables *tables, const struct channel_thread *thread, uint32_t depth,
                    uint64_t duration);
