/* This detaches from the host, and leaves it as it was. */
#pragma once

#include "tracer/target/tracees.h"

/* Restores all code, detaches from the threads that are awake, and reports the final totals. Sleepers stay
 * traced until the calling thread exits: the kernel then releases them without waking them, which
 * PTRACE_DETACH cannot do. */
void detach_from_all(struct tracees *tracees);

/* Makes a crash of the tracer remove the traps first, as far as it still can, since each would kill the host.
 * Call this before starting threads. */
void detach_on_crash(const struct tracees *tracees);
