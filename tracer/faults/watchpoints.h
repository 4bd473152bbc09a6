/* This sets the watchpoints that the agent asks for, and judges what touches them.
 *
 * They are perf events, and not ptrace's debug registers. Those would outlive us, and kill a correct host
 * with SIGTRAP when strlen next read past a string. An event goes with our descriptor, and sends a signal
 * that is ignored by default. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* The system's first perf event takes the kernel some 10 ms, which would count as the first call's time.
 * This opens an idle one, to be kept until the end. Returns its descriptor, or -1. */
int watchpoints_prepare(void);

/* Returns whether the signal was a request or came from a watchpoint, and so has been dealt with. */
bool watchpoints_claim(struct tracees *tracees, struct thread *thread, const siginfo_t *info,
                       const registers *values);
