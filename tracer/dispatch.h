/* This decides what to do at each kind of stop. */
#pragma once

#include "tracer/target/tracees.h"

/* Acts on the stop, and lets the thread go on. The thread's record may be gone afterwards. */
void dispatch_stop(struct tracees *tracees, struct stop stop);

/* Starts to follow the new threads whose parent died before it told us about them. */
void dispatch_orphans(struct tracees *tracees, uint64_t waited_ns);
