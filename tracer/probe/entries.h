/* This puts probes on the entries in an address space, and confirms the entries that are in doubt. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/probe/remote_syscall.h"

/* Adds the probes that are missing. Returns false if some have to wait. */
bool entries_arm(struct tracees *tracees, struct thread *thread);

/* Does the same for some of the process's mappings. */
bool entries_arm_in(struct tracees *tracees, struct thread *thread, const struct mapping *mappings,
                    size_t mapping_count);

/* A routine takes a place in the channel only when it is first called, and an unconfirmed entry only when the
 * interpreter calls it. Call this when the thread has reached such a probe, with these registers. */
void entries_confirm(struct tracees *tracees, struct thread *thread, struct patch *patch,
                     const registers *at_entry);

/* The thread is at the start of a dispatcher. Returns the index in the channel of the entry that its call is
 * for, or -1 if that is not counted. */
int entries_index_of_call(struct tracees *tracees, struct thread *thread, struct entry *dispatcher,
                          const registers *at_entry);
