/* Letting go of the host. */
#pragma once

#include "tracer/target/tracees.h"

/* Restores all code, detaches from the threads that are awake, and reports the final totals. Sleepers stay
 * traced until the calling thread exits: the kernel then releases them without waking them, which
 * PTRACE_DETACH cannot do. */
void detach_from_all(struct tracees *tracees);

/* Has a crash of the tracer take the traps out first, as far as it still can: each would kill the host.
 * Call it before starting threads. */
void detach_on_crash(const struct tracees *tracees);
