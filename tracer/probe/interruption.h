/* This hides from a system call that its thread was woken for our sake. The cause is our request for a stop,
 * or a signal that the thread ignores and that wakes it only because it is traced. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* This is what a stop would do to a thread's system call if nothing hid it. */
enum disturbance {
    UNNOTICED,
    MAY_RESTART_ITS_TIMEOUT,
    WOULD_BE_CUT_SHORT
};
enum disturbance interruption_disturbance(pid_t tid, const struct thread_activity *activity);

/* Turns EINTR into a restart, both in `values` and in the thread. */
void interruption_hide_error(struct thread *thread, const struct stop *stop, registers *values);

/* Has a write or receive that was cut short go on with the rest, through stub_finish. */
void interruption_finish_transfer(const struct thread *thread, const struct stop *stop,
                                  const registers *values);

/* Does both for a thread that has just been asked to stop. Until then, our death would let the call see the
 * interruption, so this does not wait for the wait loop. */
void interruption_hide_at_once(struct thread *thread);
