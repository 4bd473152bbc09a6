/* A source brings events or figures into the model. The table of sources is in collector.c. */
#pragma once

#include "base/error.h"
#include "collect/options.h"
#include "profile/update/update.h"

/* A process's shared tables, which hold its heap and its callers, are mapped here for reading. */
struct mapped_tables {
    const struct shared_tables *tables;
    size_t size; /* The mapping reaches only as far as the blocks that are in use. */
    uint32_t id;
    int32_t pid;
};

/* All the sources of a run share this. */
struct collection {
    struct model model;
    struct collect_options options;
    bool is_running; /* When a source clears this, all sources are finished. */

    /* Passes an event to the model and to every source. `fd` is the file that came with it, or -1. */
    void (*deliver)(struct collection *collection, const struct event *event, int fd);

    /* A source lists here the descriptors that a forked process must close. */
    int *private_fds;
    size_t private_fd_count;

    struct mapped_tables *mapped;
    size_t mapped_count;
    uint64_t scans_began; /* The scans of those tables in this turn of the loop are timed from here. */
};

/* Each operation gets the source's own state, which is zeroed at first. Any operation may be NULL. */
struct source {
    size_t state_size;

    bool (*start)(void *state, struct collection *collection, struct error *error);

    /* Does the work that is due before the loop waits. Returns when more is due, or UINT64_MAX. */
    uint64_t (*keep_up)(void *state, struct collection *collection);

    /* Returns the descriptor that the loop should wait on, or -1. */
    int (*fd)(const void *state);

    /* Takes in what has come, without blocking. It is called after every wait. */
    void (*poll)(void *state, struct collection *collection, bool is_readable);

    /* Returns true to keep an event from the model for now. The source must then apply a copy later. */
    bool (*hold)(void *state, struct collection *collection, const struct event *event);

    /* Sees each event after the model has had it. */
    void (*see)(void *state, struct collection *collection, const struct event *event, int fd);

    /* Hears that the model's counts have been reset. */
    void (*reset)(void *state);

    /* Asks for profiling to end. Events go on coming until `is_running` is cleared. */
    void (*stop)(void *state);

    /* Gives the model the last figures, once profiling has ended. */
    void (*finish)(void *state, struct collection *collection);

    /* Frees what the state holds. It is called even if `start` failed. */
    void (*done)(void *state);
};
