/* A module is one build of one file that traced processes have mapped. All processes share it, and it stays
 * open until the tracer ends.
 *
 * Both of the tracer's threads read it, so once it is registered only its atomic fields change, and only the
 * wait loop writes those. What a single thread keeps about a module is elsewhere: the wait loop's in a struct
 * module_record, and the reporter's in the struct announcer. */
#pragma once

#include "symbols/hosts/host.h"
#include "tracer/target/container.h"

/* A hook is a function of the runtime that the tracer needs to hear about. */
struct hook {
    struct address_range code;
    uint8_t role;
    uint8_t function; /* For ROLE_HEAP, this is an enum heap_function. */
};

/* The reporter never reads this part of an entry. */
struct entry_loop_state {
    bool is_unconfirmed; /* No call from the interpreter has been seen yet. */
    bool is_reported;
};

struct entry {
    struct entry_point
        point; /* Unless it is provisional, its name may change, and only the wait loop reads that. */
    const struct module *module;
    uint32_t id;   /* The copies of one function share it. */
    uint64_t site; /* Its probe goes here, in the module's own addresses. */
    /* Its probe was removed, since only other code called it. The reporter clears this and warns if it then
     * sees the interpreter call it. */
    _Atomic bool taken_for_helper;
    _Atomic bool is_only_sampled; /* It is provisional, and no probe counts it. */
    bool has_no_code;             /* A dispatcher serves it, and its code is a made-up address. */
    struct entry_loop_state loop;
    struct entry *next;
};

/* These follow from the file alone. */
struct module_traits {
    const struct host *host, *api_of; /* These and the next five are as in struct module_role. */
    bool calls_routines, is_part_of_host, is_extension;
    struct address_range converter, coercer;
    bool is_loader;
    bool is_installed;       /* A package manager replaces such a file, and never writes into it. */
    bool serves_interpreter; /* It is the interpreter, or a runtime whose time counts as its caller's. */
    bool is_runtime;         /* It is the loader or an allocator, from inside which nothing can be loaded. */
    bool is_cuda_driver, is_gpu_agent;
    bool has_ignored_gateway; /* It is an extension that --module leaves out. */
    bool needs_ptrace;        /* It traces itself or its children, which it cannot while we do. */
};

struct module {
    uint32_t id;
    char *path;
    const struct container
        *container; /* The path is in this container, or in our own mounts if it is NULL. */
    int64_t built;
    struct module_traits traits;
    struct hook *hooks;
    size_t hook_count;

    /* A library may show as an extension only after it has been mapped, and gain entries as the host finds
     * them. */
    _Atomic(struct image *) image;
    _Atomic bool watched;
    _Atomic bool is_used_by_host; /* An interpreter or a program is linked to it, directly or not. */
    _Atomic(struct entry *) entries;
};

#define PROBES_ARE_OFF "--probes off was given"

static inline struct event entry_event(const struct entry *entry, enum probe_kind probe)
{
    return (struct event){.type = EVENT_ENTRY,
                          .entry = {entry->id, entry->module->id, probe, entry->point.kind,
                                    entry->point.code.start, entry->has_no_code, false}};
}

/* Returns the entry whose code holds the address, or NULL. */
struct entry *module_entry_at(const struct module *module, uint64_t address);

/* The host would notice if the wait loop read all of a huge file, so the reporter makes the copy. */
static inline bool module_is_huge(const struct module *module)
{
    return module->image->when_opened.st_size > 8 << 20;
}

/* Tells whether its frames are of interest. It may have an entry by --entry and not be watched. */
static inline bool module_is_followed(const struct module *module)
{
    return module && (module->watched || module->entries);
}
