/* The probes on the loader, libc and R, through which the tracer hears what a process is doing. */
#pragma once

#include "tracer/target/tracees.h"

/* Adds those that are missing. False if some have to wait. */
bool hooks_arm(struct tracees *tracees, struct thread *thread);
