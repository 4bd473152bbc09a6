/* This makes a system call in the host, on a thread that is stopped anyway. If we die at any point, the
 * thread finishes the call and returns to its own work unaided (see stub_gadget). */
#pragma once

#include "tracer/target/tracees.h"

enum outcome {
    OUTCOME_DONE,
    OUTCOME_LATER, /* Nothing was changed, and the next try may work. */
    OUTCOME_REFUSED,
};

/* `call` is the number and six arguments. The thread must be in a stop that it may leave with no signal.
 * A signal that arrives first gives OUTCOME_LATER and sets thread->moved_on. A failed call is refused. */
enum outcome remote_syscall(struct thread *thread, const uint64_t call[7], uint64_t *result,
                            struct error *error);

/* Leaves the call for the thread to make by itself, once it is resumed or detached. */
bool remote_syscall_when_resumed(const struct thread *thread, const uint64_t call[7]);
