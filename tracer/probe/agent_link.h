/* The tracer's side of the call agent. Nothing is loaded until an entry is first called: that call asks
 * for the agent, then asks for a channel, and is counted like the rest. */
#pragma once

#include "tracer/probe/remote_syscall.h"

/* Maps the control page, which any probe that leads to the agent reads, and so does that on dlsym. */
enum outcome agent_link_prepare(struct thread *thread, struct error *error);

/* Answers an entry that has stopped to ask. */
void agent_link_answer(struct tracees *tracees, struct thread *thread, const registers *values);

/* Makes the next call ask again. */
void agent_link_reset(const struct address_space *space);

/* Makes the next dlsym of any name stop for us again. */
void agent_link_forget_lookups(const struct address_space *space);

/* Makes calls pass uncounted, and those under way end unrecorded. */
void agent_link_stop(const struct address_space *space);
