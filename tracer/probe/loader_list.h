/* Reading the memory map at each of MATLAB's 800 dlopen calls would add seconds to its start. The loader's
 * own list tells what has been added, and most of that needs no probe. */
#pragma once

#include "tracer/target/tracees.h"

/* The thread has reached the loader's probe at `site`. Returns false if it takes a whole scan to know more.
 */
bool loader_list_follow(struct tracees *tracees, const struct thread *thread, remote_address site);
