/* A thread that touches a guard page or a freed block faults, and we see that before the host does. This
 * reports it, and lets the thread go on as it would have without --check. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* Returns whether the signal has been dealt with. One that is too far out of its block is reported, and is
 * then left to crash the host. */
bool guard_faults_claim(struct tracees *tracees, struct thread *thread, const siginfo_t *info,
                        const registers *values);
