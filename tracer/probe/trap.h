/* Counting calls with int3. Return addresses are never changed, since C++ exceptions read them: a call's
 * end is a breakpoint at the place it returns to, matched by stack pointer. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* Handles a SIGTRAP stop if the breakpoint is ours. */
bool trap_claim(struct tracees *tracees, struct thread *thread, registers *values);
