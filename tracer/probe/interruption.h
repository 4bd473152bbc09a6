/* Hiding from a system call that the thread was woken for our sake: by our request for a stop, or by a
 * signal that it ignores, which wakes it only because it is traced. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* Turns EINTR into a restart. Changes `values` and the thread alike. */
void interruption_hide_error(struct thread *thread, const struct stop *stop, registers *values);

/* Has a write or receive that was cut short go on with the rest, through stub_finish. */
void interruption_finish_transfer(const struct thread *thread, const struct stop *stop,
                                  const registers *values);
