/* This reads R's own list of libraries, to find those that it loaded before the attach. */
#pragma once

#include "tracer/target/tracees.h"

/* The thread's process must have R mapped. */
void r_libraries_read(struct tracees *tracees, const struct thread *thread);
