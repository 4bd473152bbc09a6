/* These turn a stopped or blocked thread into a sample, with the weight that its time account gives. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* A thread that we resumed counts as running while its CPU wakes up, which on a busy virtual machine takes
 * milliseconds. Returns true if it is still where we left it, and so must not be sampled. */
bool samples_pass_over_if_unmoved(struct tracees *tracees, struct thread *thread, const registers *values);

/* A running thread is sampled in two steps. Call the first while it is stopped, and the second once it
 * runs. */
void samples_capture(struct tracees *tracees, struct thread *thread, const registers *values);
void samples_submit(struct tracees *tracees, struct thread *thread);

void samples_take_blocked(struct tracees *tracees, struct thread *thread,
                          const struct thread_activity *activity);

/* Code that deals with a stop may use this to read a stack, before samples_capture. */
struct capture *samples_capturer(const struct tracees *tracees);

/* Call this as a thread is resumed from any stop that we began to handle at `since`. */
void samples_note_pause(struct thread *thread, uint64_t since, bool was_only_for_a_sample);

/* Reports the CPU time of a thread that was left out as the host's, since no call can have used it. */
void samples_catch_up(struct tracees *tracees, struct thread *thread);

/* Settles the account of a thread that ends. */
void samples_settle(struct tracees *tracees, struct thread *thread);
