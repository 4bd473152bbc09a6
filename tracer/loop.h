/* This is the wait loop. A traced thread waits for it at every signal, clone and exec, so it does nothing
 * slow and waits for nobody. */
#pragma once

#include "tracer/target/tracees.h"

/* Runs until the root process ends, the time is up, or the view or a signal says stop. */
void loop_run(struct tracees *tracees, int socket);
