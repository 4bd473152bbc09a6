/* Entries in an address space: their probes, and what the view is told of them. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/probe/remote_syscall.h"

/* Adds the probes that are missing. False if some have to wait. */
bool entries_arm(struct tracees *tracees, struct thread *thread);

/* A routine takes a place in the channel only when it is first called, and a suspect only when the
 * interpreter calls it. The thread has reached such a probe, with these registers.  */
void entries_confirm(struct tracees *tracees, struct thread *thread, struct patch *patch,
                     const registers *at_entry);
