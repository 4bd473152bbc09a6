/* Hooks are the probes on the loader, libc and the host, through which the tracer hears what a process is
 * doing. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* Adds the hooks that are missing. Returns false if some have to wait. */
bool hooks_arm(struct tracees *tracees, struct thread *thread);

/* Some entries catch every exception and pass it to a function that the host has given them. Call this at an
 * entry's first call, to hook that function. It may move the list of patches. */
void hooks_arm_error_handler(struct tracees *tracees, struct thread *thread, const registers *at_entry);
