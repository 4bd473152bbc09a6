/* Some hosts' routines cannot be told from their files, and show only as the host runs. Such a host has this
 * table of operations beside the one in symbols/hosts/host.h. The wait loop calls them. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* The thread is at the start of a hooked function. Returns whether there may be new entries. */
typedef bool host_hook(struct tracees *tracees, const struct thread *thread, const registers *values);

/* This says what a call of a provisional entry's code is. If it is empty, the code is no entry at all. */
struct identity {
    struct entry *entry;   /* The call counts for this entry, or for none. */
    struct key_recipe key; /* The code is a dispatcher, and its other calls may count for other entries. */
};

/* A host has either `identify`, or all the other operations. */
struct live_host {
    const struct host *host;
    host_hook *on_lookup;       /* The interpreter is calling dlsym. */
    host_hook *on_registration; /* An extension is calling the host's registration function. */
    /* Finds the routines of the libraries that the host loaded before it was hooked. */
    void (*find_loaded)(struct tracees *tracees, const struct thread *thread);
    /* Tells whether a script has called the function that the thread is at the start of. */
    bool (*is_called_by_script)(const struct thread *thread, const registers *values);

    /* The thread is at the probe of a provisional entry. This may make a module watched. */
    struct identity (*identify)(struct tracees *tracees, const struct thread *thread, struct entry *entry,
                                const registers *values);
};
