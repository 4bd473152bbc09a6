/* The tracer: a process of its own that follows a host and reports events over a socket.
 * Closing the socket, or just the other side's half for writing, makes it let go of the host. */
#pragma once

#include "tracer/options.h"

/* The body of the tracer's process, which must start with every signal blocked. */
void tracer_run(const struct tracer_options *options, int socket);
