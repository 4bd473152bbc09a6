/* R's own list of the libraries that it has loaded, for those that it loaded before the attach. */
#pragma once

#include "tracer/target/tracees.h"

/* Does nothing in a process with no R. */
void r_list_read(struct tracees *tracees, const struct thread *thread);
