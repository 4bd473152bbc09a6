/* The full agent observes each call through these, and inject/full_agent.c defines them. In the plain call
 * agent they vanish. The agents include wire/channel_calls.h through this file, so that the macros which it
 * leaves to them are set. */
#pragma once

#include "inject/calls/room.h"
#include "wire/channel.h"

#include <stdbool.h>

#ifndef AGENT_IS_PLAIN
void observe_call_has_begun(struct channel *channel, struct channel_thread *thread);

/* This comes first, and also once the tracer has gone. */
void observe_entry_has_returned(uint64_t stack);
void observe_call_is_returning(struct channel_thread *thread, uint64_t stack, uint64_t now);

/* This sees every end of a call, whatever its cause. `depth` is the call's index among the open calls. */
void observe_call_has_ended(struct channel *channel, struct channel_thread *thread, uint32_t depth,
                            uint64_t duration, bool failed);
#define CHANNEL_ON_CALL_END observe_call_has_ended
#else
#define observe_call_has_begun(...) ((void)0)
#define observe_entry_has_returned(...) ((void)0)
#define observe_call_is_returning(...) ((void)0)
#endif

#define CHANNEL_MAKE_ROOM MAKE_ROOM
#include "wire/channel_calls.h"
