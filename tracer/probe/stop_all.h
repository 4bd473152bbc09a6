/* This stops the threads of an address space, and leaves their stops for the wait loop. */
#pragma once

#include "tracer/target/tracees.h"

/* Call this before changing more than one byte of code that may run. Sleepers are stopped too, since one may
 * wake at any moment and be in the middle of those bytes. Returns false if some thread would not stop in
 * time. */
bool stop_all_threads(struct tracees *tracees, const struct address_space *space);

/* Tells whether the thread is stopped for us, or asleep in a system call. */
bool thread_is_still(struct thread *thread);
