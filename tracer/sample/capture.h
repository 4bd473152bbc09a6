/* This takes a thread's stack for a sample. The thread stands still only while its stack is copied, and the
 * reporter unwinds the copy later. */
#pragma once

#include "tracer/sample/resolver.h"
#include "tracer/target/tracees.h"

struct capture;

struct capture *capture_new(struct resolver *resolver);
void capture_free(struct capture *capture);

/* Starts a sample with no stack. It is valid until the next one starts. */
struct raw_sample *capture_begin(struct capture *capture, const struct thread *thread, uint64_t now);

/* Returns how long the slowest reading of a script stack has taken since the last such call. */
uint64_t capture_take_script_cost(struct capture *capture);

/* Warms the caches by making a dummy sample while the thread still runs. We have slept since the last sample,
 * and this moves the cache misses out of the thread's pause. */
void capture_rehearse(struct capture *capture, const struct thread *thread);

/* Adds the stack of a thread that is stopped or, with `only_sp_and_pc`, blocked. */
void capture_stack(struct capture *capture, const struct tracees *tracees, struct thread *thread,
                   registers values, bool only_sp_and_pc);

enum stack_access {
    STACK_OF_STOPPED,
    STACK_OF_CRASHED,
    STACK_OF_BLOCKED, /* Only its stack pointer and pc are known. */
};

/* These two serve a fault, and not a sample. Each result is valid until the capture is next used. The second
 * returns NULL unless the thread runs a script that can be read. Its stack goes up from `sp`. */
struct native_stack *capture_whole_stack(struct capture *capture, struct thread *thread, registers values,
                                         enum stack_access access);
const struct script_stack *capture_script_now(struct capture *capture, const struct tracees *tracees,
                                              struct thread *thread, remote_address sp);

/* Adds the stack of a blocked thread, which is read once for each sleep. Returns false if it woke meanwhile.
 */
bool capture_sleep(struct capture *capture, const struct tracees *tracees, struct thread *thread,
                   const struct thread_activity *activity);

/* Reports the thread's `unseen_ns` as a sample with no stack. */
void capture_unseen_time(struct capture *capture, const struct tracees *tracees, struct thread *thread);

/* Queues the sample, or counts it as lost. */
void capture_submit(struct capture *capture, struct queue *queue);

/* Notes in the sample which lock, if any, the thread's system call waits for. */
void capture_note_wait(struct raw_sample *sample, const struct thread *thread, long syscall,
                       const uint64_t arguments[3]);
