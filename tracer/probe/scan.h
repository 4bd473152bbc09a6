/* A scan finds the modules of a process as they are now, and reports the new ones. It adds no patch. */
#pragma once

#include "tracer/target/tracees.h"

void scan_modules(struct tracees *tracees, struct thread *thread);

/* Scans for a sync, which goes on to use `maps`. Returns false if they cannot be read. */
bool scan_with_maps(struct tracees *tracees, struct thread *thread, struct maps *maps);

/* Scans if a sample at `pc` would fall in no known module. The loader runs some code of the libraries that
 * a program starts with before it announces them. */
void scan_for_address(struct tracees *tracees, struct thread *thread, remote_address pc);

/* Call this when the modules have changed, since a name that the host has looked up before may be in a new
 * library too. */
void scan_forget_lookups(const struct address_space *space);
