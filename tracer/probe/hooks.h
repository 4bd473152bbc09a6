/* Hooks are the probes on the loader, libc and the host, through which the tracer hears what a process is
 * doing. */
#pragma once

#include "tracer/target/tracees.h"

/* Adds the hooks that are missing. Returns false if some have to wait. */
bool hooks_arm(struct tracees *tracees, struct thread *thread);
