/* This is the tracer's side of the shared tables. It tells the full agent of modules and entries, and hands
 * the memory to the view. */
#pragma once

#include "tracer/target/tracees.h"

bool table_link_open(struct tracees *tracees, const struct process *process, int file);

/* Call this before a thread goes on that may have loaded something. It is cheap if nothing has changed. */
void table_link_update(struct tracees *tracees, struct address_space *space);
