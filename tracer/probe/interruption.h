/* This hides from a system call that its thread was woken for our sake. The cause is our request for a stop,
 * or a signal that the thread ignores and that wakes it only because it is traced. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* Turns EINTR into a restart, both in `values` and in the thread. */
void interruption_hide_error(struct thread *thread, const struct stop *stop, registers *values);

/* Has a write or receive that was cut short go on with the rest, through stub_finish. */
void interruption_finish_transfer(const struct thread *thread, const struct stop *stop,
                                  const registers *values);
