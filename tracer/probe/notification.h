/* A probe notifies the tracer by stopping its thread with a signal. This answers such stops. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* Handles a signal stop if one of our probes caused it. Returns true if so, and the host must not get the
 * signal. */
bool notification_claim(struct tracees *tracees, struct thread *thread, int signal, registers *values);

/* Tells whether the thread has reached a probe and has yet to stop for it. */
bool notification_is_due(const struct thread *thread);
