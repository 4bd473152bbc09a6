/* The files that traced processes have mapped. A module is one build of one file name, shared by all
 * processes and kept, open, until the tracer ends. */
#pragma once

#include "base/table.h"
#include "symbols/hosts/hosts.h"
#include "tracer/arch/registers.h"
#include "tracer/arch/relocate.h"
#include "tracer/os/procfs.h"
#include "tracer/target/container.h"
#include "tracer/tracer.h"

/* A function of the runtime that the tracer needs to hear about. */
struct hook {
    struct address_range code;
    uint8_t role;
    uint8_t function; /* of ROLE_HEAP */
};

/* Of an entry, only its name and its flags change. */
struct entry {
    struct entry_point point;
    struct module *module;
    uint32_t id;   /* the copies of one function share it */
    uint64_t site; /* where its probe goes, in the module's own addresses */
    bool suspect;  /* still */
    bool reported;
    _Atomic bool taken_for_helper; /* until the reporter has seen R call it, and said so */
    struct entry *next;
};

/* An R library is known for one only after it has been mapped, and gains entries as R finds them. The
 * reporter reads the atomic fields meanwhile. */
struct module {
    uint32_t id;
    char *path;
    struct container *container; /* that the path is in, or NULL */
    _Atomic(struct image *) image;
    struct image *first_image; /* once `image` is a copy of it */
    uint64_t content_hash;     /* identifies it if it has no build-id */
    int64_t built;
    _Atomic bool watched;
    bool watched_from_the_start;
    bool is_runtime; /* the loader or an allocator, from inside which nothing can be loaded */
    bool is_cuda_driver, is_gpu_agent;
    bool is_ignored_mex; /* left out by --module */
    bool needs_ptrace;   /* it traces itself or its children, which it cannot while we do */
    const struct host *host, *api_of;
    bool calls_routines, is_part_of_host;
    struct address_range converter;
    _Atomic(struct entry *) entries;
    struct hook *hooks;
    size_t hook_count;

    bool is_r_library, has_fortran; /* the wait loop's, like the next two */
    struct table far_jumps;
    bool loaded_before;
    bool announced, announced_as_watched; /* the reporter's */
};

struct module_registry {
    const struct tracer_options *options;
    struct module **modules;
    size_t count;
    uint32_t entry_count;
    struct table by_file;
    struct container *containers;
};

void module_registry_init(struct module_registry *registry, const struct tracer_options *options);
void module_registry_done(struct module_registry *registry);

/* The module behind the executable mapping `code`, one of the lines of `maps`. */
struct module *module_registry_find(struct module_registry *registry, pid_t tid, int memory,
                                    const struct maps *maps, const struct map_line *code,
                                    struct error *error);

/* For an extension that shows as one only now. Whether it is watched is then up to --module. */
void module_offer(const struct module_registry *registry, struct module *module);

/* Takes over the point's strings. If the module has an entry at that address already, returns that,
 * which gains a routine's name. */
struct entry *module_add_entry(struct module_registry *registry, struct module *module,
                               struct entry_point point);

/* The entry whose code holds the address, or NULL. */
struct entry *module_entry_at(const struct module *module, uint64_t address);

/* The host would notice if the wait loop read all of it, so the reporter makes the copy. */
static inline bool module_is_huge(const struct module *module)
{
    return module->image->when_opened.st_size > 8 << 20;
}

/* Whether its frames are of interest: it may have an entry by --entry and not be watched. */
static inline bool module_is_followed(const struct module *module)
{
    return module && (module->watched || module->entries);
}
