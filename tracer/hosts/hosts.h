/* This is the list of the hosts that show their routines only as they run. */
#pragma once

#include "tracer/hosts/host.h"

/* Returns the one whose interpreter the layout has, or NULL. */
const struct live_host *live_host_in(const struct layout *layout);

/* Has that host, if there is one, find the routines of the libraries that it has loaded already. */
void live_host_find_loaded(struct tracees *tracees, const struct thread *thread);
