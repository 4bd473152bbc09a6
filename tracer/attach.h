/* Taking hold of a running process. Seizing stops none of its threads. */
#pragma once

#include "tracer/target/tracees.h"

bool attach_to_process(struct tracees *tracees, pid_t pid, struct error *error);

/* Whether the root process has its probes, or cannot be given them for now. */
bool attach_is_settled(const struct tracees *tracees);

/* Asks for the stop at which the process will be patched, from the thread that minds least.
 * False if the process is stopped, so that there is no point in asking again soon. */
bool attach_request_sync(struct process *process);
