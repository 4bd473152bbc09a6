/* This counts calls with breakpoints. Return addresses are never changed, since C++ exceptions read them. The
 * end of a call is a breakpoint at the place that it returns to, matched by the stack pointer. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* Handles a SIGTRAP stop if the breakpoint is ours. */
bool trap_claim(struct tracees *tracees, struct thread *thread, registers *values);
