/* This keeps the table by which the agent tells a dispatcher's entries apart. See wire/call_keys.h. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* The thread has come through this slot to ask the tracer. If that is a dispatcher's, this enters the key of
 * its call. */
void dispatchers_answer(struct tracees *tracees, struct thread *thread, remote_address slot,
                        const registers *at_site);

/* Call this when an address or an index in the table may have come to mean something else. */
void dispatchers_forget_keys(struct address_space *space);
