/* This stops all threads of an address space, so that more than one byte of its code can be changed. */
#pragma once

#include "tracer/target/tracees.h"

/* Stops the threads that are running, and leaves their stops for the wait loop. Sleeping threads are left
 * alone: a stop could disturb them, and they are in a system call, not in the middle of a patch. Returns
 * false if some thread would not stop in time. */
bool stop_all_threads(struct tracees *tracees, const struct address_space *space);

/* Tells whether the thread is stopped for us, or asleep where it can be left. */
bool thread_is_still(struct thread *thread);
