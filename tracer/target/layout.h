/* A layout says where the modules of an address space lie at one moment. It never changes while it is shared,
 * so a sample can be unwound later, on another thread, against the layout that it was taken in. */
#pragma once

#include "tracer/os/procfs.h"
#include "tracer/target/module.h"

struct mapping {
    struct address_range range;
    remote_address bias;         /* Add this to the module's own addresses. */
    const struct module *module; /* This is NULL for our arenas, and for code with no readable ELF file. */
    uint64_t found_at;           /* We first saw it at this time. */
    bool ours;
    bool unscanned;       /* It is known only from the loader's list. */
    struct map_line code; /* The next scan recognises the mapping by this line. Its path is not kept. */
};

struct layout {
    _Atomic unsigned references;
    uint64_t id;
    struct mapping *mappings; /* These are sorted by address, and do not overlap. */
    size_t count;
    const struct host *host;
    struct address_range watched; /* This reaches from the lowest watched module to the highest. */
    struct mapping interpreter;   /* This is a copy of the mapping that runs scripts, or it is empty. */
    struct address_range converter, coercer;
    bool has_watched, has_entries, needs_ptrace, has_cuda_driver, has_gpu_agent, has_ignored_gateway;
};

/* Takes over `mappings`. */
struct layout *layout_new(struct mapping *mappings, size_t count);

/* The copy takes in what has changed about the modules. */
struct layout *layout_copy(const struct layout *layout);

/* Takes over the reference, and returns a layout with one more mapping. That is the same one if nobody else
 * holds it. */
struct layout *layout_with(struct layout *layout, const struct mapping *mapping);

struct layout *layout_retain(struct layout *layout);
void layout_release(struct layout *layout);

const struct mapping *layout_find(const struct layout *layout, remote_address address);

/* Returns the mapping if the address is in the code of a module, and otherwise NULL. */
const struct mapping *layout_find_code(const struct layout *layout, remote_address address);

/* Returns the mapping of the code that calls this host's routines, or NULL. */
const struct mapping *layout_find_interpreter(const struct layout *layout, const struct host *host);

/* Tells whether the process is worth profiling. Once any is, the others but the root are no longer
 * sampled. */
static inline bool layout_is_of_interest(const struct layout *layout)
{
    return layout->host || layout->has_watched || layout->has_entries;
}

bool layout_is_watched_code(const struct layout *layout, remote_address address);

/* Reads from the module's file, so it works after the process has ended and never shows a patch. */
bool layout_read(const struct layout *layout, remote_address address, void *bytes, size_t size);

/* Finds the range of the function at the address, going by the unwind tables. */
bool layout_find_function(const struct layout *layout, remote_address address,
                          struct address_range *function);
