/* An address space holds a process's modules, our patches in it, and its calls. A vfork child shares its
 * parent's. It belongs to the wait loop; only its layout is ever handed to the reporter. */
#pragma once

#include "tracer/target/agent_state.h"
#include "tracer/target/call_counters.h"
#include "tracer/target/layout.h"
#include "tracer/target/module_registry.h"
#include "tracer/target/patch_set.h"
#include "tracer/target/script_state.h"

struct loader_progress {
    remote_address state, last_link; /* These are the loader's _r_debug and the end of its list, or 0. */
    bool is_outrun;                  /* A scan has found modules, and has patched none of them. */
};

/* A sync scans the modules and adds the patches that are missing. */
struct sync_state {
    bool is_needed;
    bool waits_for_a_stop;      /* The sync is not worth a stop of its own. */
    bool has_adopted_leftovers; /* The memory has been searched for what an earlier mextop left. */
    uint64_t next_search;       /* Until then, a sample that falls in no module causes no scan. */
    /* While a thread is stopped in the loader, what has been found since this time has not begun to run. */
    uint64_t loading_since;
    struct loader_progress loader;
};

/* Some hosts show their routines only as they run; see tracer/hosts/host.h. */
struct routine_search {
    bool has_unseen_libraries;   /* The host may have loaded some before it was hooked. */
    remote_address library_list; /* The host keeps its own list of them here, or this is 0. */
    unsigned foreign_calls;      /* Code other than the host's has called unconfirmed entries this often. */
    void *host_layout; /* A host keeps here what it has found out about the interpreter. It is one block. */
};

enum {
    MOST_UNLOADED = 32
};

/* This ring remembers where modules lay, since a pointer into one may be left behind. */
struct unloaded_modules {
    struct mapping mappings[MOST_UNLOADED];
    size_t count;
};

struct address_space {
    unsigned users;
    int memory;
    unsigned revision; /* It goes up whenever we change the memory, or see the modules change. */
    struct layout *layout;
    bool has_uncounted_entries;
    struct patch_set patches;
    struct call_counters counters;
    struct agent_state agent;
    struct sync_state sync;
    struct routine_search routines;
    struct script_state script;
    struct unloaded_modules unloaded;
};

struct address_space *address_space_new(pid_t tid);

/* A forked child has the same modules and patches, and no calls yet. If the parent's address space has
 * changed since `revision`, the fork may have come before or after that, so the child's patches are read from
 * its memory. */
struct address_space *address_space_copy(const struct address_space *parent, pid_t child, unsigned revision);
void address_space_release(struct address_space *space);

/* Brings the layout up to date with `maps`, and forgets the patches of modules that have gone. */
void address_space_scan(struct address_space *space, struct module_registry *registry, pid_t tid,
                        const struct maps *maps, struct queue *queue);
struct arena *address_space_add_arena(struct address_space *space, remote_address address);

/* Adds a module that the loader's list shows, without a scan. */
struct mapping address_space_add_module(struct address_space *space, const struct module *module,
                                        remote_address bias);

/* Call this after a module in the address space has become watched or gained entries. */
void address_space_renew_layout(struct address_space *space);

/* Returns the module that last lay at an address which is now in none, or NULL. */
const struct mapping *address_space_unloaded_at(const struct address_space *space, remote_address address);
