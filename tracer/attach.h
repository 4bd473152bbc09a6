/* This attaches to a running process. Seizing it stops none of its threads. */
#pragma once

#include "tracer/target/tracees.h"

bool attach_to_process(struct tracees *tracees, pid_t pid, struct error *error);

/* Tells whether the processes that matter have their probes, or cannot be given them for now. */
bool attach_is_settled(const struct tracees *tracees);

/* Asks for the stop at which the process will be patched, from the thread that it disturbs least. Returns
 * false if job control has stopped the process, so that there is no point in asking again soon. */
bool attach_request_sync(struct process *process);
