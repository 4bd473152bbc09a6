/* A fault in our code must not pass for a bug of the user's. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* The thread is about to receive the signal. Warns if it comes from a fault that is ours, whether or not the
 * host catches it. */
void own_fault_report(struct tracees *tracees, const struct thread *thread, int signal,
                      const registers *values);
