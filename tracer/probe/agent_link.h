/* This is the tracer's side of the call agent. Nothing is loaded until an entry is first called. That call
 * asks for the agent, then asks for a channel, and is counted like the rest. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* Answers an entry that has stopped to ask. */
void agent_link_answer(struct tracees *tracees, struct thread *thread, const registers *values);
