/* This gives an address space the patches that it should have, and takes them out again. */
#pragma once

#include "tracer/target/tracees.h"

/* Adds the patches that the known modules lack. Returns false if some have to wait. */
bool probes_arm(struct tracees *tracees, struct thread *thread);

/* Scans, then adds the patches that are missing. The thread must be fit for a remote system call. Leaves
 * space->sync.is_needed set if some patches have to wait. */
void probes_sync(struct tracees *tracees, struct thread *thread);

/* Removes all patches from the thread's address space. */
void probes_remove_all(struct tracees *tracees, struct thread *thread);
