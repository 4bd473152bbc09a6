/* Which patches an address space should have, and what happens when a thread reaches one. */
#pragma once

#include "tracer/target/tracees.h"

/* Finds the modules as they are now, and reports new ones, without touching the process. */
void probes_scan(struct tracees *tracees, struct thread *thread);

/* Scans if a sample at `pc` would fall in no known module. The loader runs some code of the libraries that
 * a program starts with before it announces them. */
void probes_search_for(struct tracees *tracees, struct thread *thread, remote_address pc);

/* Scans, then adds the patches that are missing. The thread must be one that can be borrowed.
 * Leaves space->needs_sync set if some have to wait. */
void probes_sync(struct tracees *tracees, struct thread *thread);

/* Handles a signal stop if one of our probes caused it; then the signal is not the host's. */
bool probes_claim_signal(struct tracees *tracees, struct thread *thread, int signal, registers *values);

/* Whether the thread has reached a probe and has yet to stop for it. */
bool probes_signal_is_due(const struct thread *thread);

/* From the thread's address space. */
void probes_remove_all(struct tracees *tracees, struct thread *thread);
