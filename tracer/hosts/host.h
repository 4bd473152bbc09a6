/* Some hosts' routines cannot be told from their files, and show only as the host runs. Such a host has this
 * table of operations beside the one in symbols/hosts/host.h. The wait loop calls them. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* The thread is at the start of a hooked function. Returns whether there may be new entries. */
typedef bool host_hook(struct tracees *tracees, const struct thread *thread, const registers *values);

struct live_host {
    const struct host *host;
    host_hook *on_lookup;       /* The interpreter is calling dlsym. */
    host_hook *on_registration; /* An extension is calling the host's registration function. */
    /* Finds the routines of the libraries that the host loaded before it was hooked. */
    void (*find_loaded)(struct tracees *tracees, const struct thread *thread);
    /* Tells whether a script has called the function that the thread is at the start of. */
    bool (*is_called_by_script)(const struct thread *thread, const registers *values);
};
