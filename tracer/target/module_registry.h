/* The registry finds the module behind a mapping, and decides what is watched. It belongs to the wait loop,
 * and is the only writer of modules. */
#pragma once

#include "base/table.h"
#include "tracer/options.h"
#include "tracer/os/procfs.h"
#include "tracer/target/host_libraries.h"

/* This is what only the wait loop knows about a module. */
struct module_record {
    struct module module;
    struct image *first_image; /* This is kept once the module's image has been replaced by a copy. */
    uint64_t content_hash;     /* This identifies a module that has no build-id. */
    bool is_reported;
    struct table far_jumps;
    struct table named_by_calls;   /* See module_registry_entry_named. */
    const struct host *library_of; /* This host has loaded it as a library of routines. */
    bool has_fortran;              /* This is known only for such a library. */
};

struct module_registry {
    const struct tracer_options *options;
    struct module_record **records; /* A module's id is its index here plus 1. */
    size_t count;
    uint32_t entry_count;
    struct table by_file, by_build;
    struct host_libraries host_libraries;
    struct container *containers;
};

void module_registry_init(struct module_registry *registry, const struct tracer_options *options);
void module_registry_done(struct module_registry *registry);

/* Returns the module behind the executable mapping `code`, which is one of the lines of `maps`. */
const struct module *module_registry_find(struct module_registry *registry, pid_t tid, int memory,
                                          const struct maps *maps, const struct map_line *code,
                                          struct error *error);

/* Does the same for a file that is open already, and takes over `fd`. */
const struct module *module_registry_find_file(struct module_registry *registry, pid_t tid, int fd,
                                               const char *path, struct error *error);

static inline struct module_record *module_registry_record(struct module_registry *registry,
                                                           const struct module *module)
{
    return registry->records[module->id - 1];
}

/* Watches a module that shows as an extension only now, unless --module has made the choice. */
void module_registry_watch(struct module_registry *registry, const struct module *module);

/* Takes over the point's strings. If a routine is known at that address already, it gains the name. */
void module_registry_add_entry(struct module_registry *registry, const struct module *module,
                               struct entry_point point);

/* Returns the entry of this name and symbol that calls have shown, and makes it if it is new. It has no probe
 * of its own, but is counted by that of `probed`. `code` is empty if all of its code is shared. */
struct entry *module_registry_entry_named(struct module_registry *registry, const struct module *module,
                                          const char *name, const char *symbol, struct address_range code,
                                          const struct entry_point *probed);
