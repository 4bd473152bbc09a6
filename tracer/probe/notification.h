/* A probe notifies the tracer by stopping its thread with a signal. This answers such stops. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* Handles a signal stop if one of our probes caused it; then the signal is not the host's. */
bool notification_claim(struct tracees *tracees, struct thread *thread, int signal, registers *values);

/* Whether the thread has reached a probe and has yet to stop for it. */
bool notification_is_due(const struct thread *thread);
