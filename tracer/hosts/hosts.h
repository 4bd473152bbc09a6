/* This is the list of the hosts that show their routines only as they run. */
#pragma once

#include "tracer/hosts/host.h"

/* Returns the one that looks its routines up by name, if the layout has its interpreter, or NULL. */
const struct live_host *live_host_in(const struct layout *layout);

/* Has that host, if there is one, find the routines of the libraries that it has loaded already. */
void live_host_find_loaded(struct tracees *tracees, const struct thread *thread);

/* Asks a provisional entry's host about the call that the thread is at the start of. */
struct identity live_host_identify(struct tracees *tracees, const struct thread *thread, struct entry *entry,
                                   const registers *values);
