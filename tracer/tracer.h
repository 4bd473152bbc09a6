/* The tracer is a process of its own that follows a host and reports events over a socket. It detaches when
 * the other side closes the socket, or shuts it down for writing. */
#pragma once

#include "tracer/options.h"

/* Runs the tracer's process, which must start with every signal blocked. */
void tracer_run(const struct tracer_options *options, int socket);
