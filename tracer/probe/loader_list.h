/* This follows the loader's own list, which tells what has been added. That is enough to probe an extension.
 * Reading the memory map at each dlopen would add seconds to the start of a host such as MATLAB, which makes
 * 800 of them. */
#pragma once

#include "tracer/target/tracees.h"

/* Returns the address of the loader's struct r_debug, or 0. */
remote_address loader_list_address(const struct mapping *loader);

/* The thread has reached the loader's probe at `site`. Returns false if a whole scan is needed. */
bool loader_list_follow(struct tracees *tracees, struct thread *thread, remote_address site);
