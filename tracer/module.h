/* The files that traced processes have mapped. A module is one build of one file name, shared by all
 * processes and kept, open, until the tracer ends. */
#pragma once

#include "base/table.h"
#include "symbols/extension.h"
#include "tracer/procfs.h"
#include "tracer/tracer.h"

/* A function of the runtime that the tracer needs to hear about. */
struct hook {
    struct address_range code;
    uint8_t role;
};

struct module {
    uint32_t id;
    char *path;
    struct image *image;
    uint64_t content_hash; /* identifies it if it has no build-id */
    int64_t built;
    bool watched;
    bool needs_ptrace;       /* it traces itself or its children, which it cannot while we do */
    struct module_role role; /* has entries only if watched */
    uint32_t first_entry_id;
    struct hook *hooks;
    size_t hook_count;

    bool loaded_before; /* the wait loop's */
    bool announced;     /* the reporter's */
};

struct module_registry {
    const struct tracer_options *options;
    struct module **modules;
    size_t count;
    uint32_t entry_count;
    struct table by_file;
};

void module_registry_init(struct module_registry *registry, const struct tracer_options *options);
void module_registry_done(struct module_registry *registry);

/* The module behind the executable mapping `code`, one of the lines of `maps`. */
struct module *module_registry_find(struct module_registry *registry, pid_t tid, int memory,
                                    const struct maps *maps, const struct map_line *code,
                                    struct error *error);
