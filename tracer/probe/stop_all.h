/* Bringing an address space to a standstill, so that more than one byte of its code can be changed. */
#pragma once

#include "tracer/target/tracees.h"

/* Stops the threads that are running, and leaves their stops for the wait loop. Sleepers are left alone:
 * stopping them is not harmless, and they are in a system call, not in the middle of a patch.
 * False if some thread would not stop in time. */
bool hold_space(struct trace *trace, const struct space *space);

/* Whether the thread is stopped for us, or asleep where it can be left. */
bool hold_is_still(struct thread *thread);
