/* These are the rows of the model's tables. Queries hand out copies of them, or constant pointers. */
#pragma once

#include "base/clock.h"
#include "profile/model/call_gaps.h"
#include "symbols/hosts/hosts.h"
#include "wire/latency.h"

/* These options say how a run is shown, so they also apply to a recording. */
struct view_settings {
    bool unfold;
    struct owner_pattern {
        const char *glob;
        bool is_own; /* It came with --own, and not with --library. */
    } * owner_patterns;
    size_t owner_pattern_count;
    char **source_folders;
    size_t source_folder_count;
};

/* This is what the user asked for. It must outlive the model. */
struct run_settings {
    char *const *command; /* It is NULL on attach. */
    unsigned rate_hz;
    bool all, heap, check, callers;
    char **module_patterns;
    size_t module_pattern_count;
    char **entry_names;
    size_t entry_name_count;
    struct view_settings view;
};

/* Frees the lists of settings that were read from recordings. Their strings are a model's. */
void run_settings_done(struct run_settings *settings);

struct model_process {
    /* Two machines may use one pid, and a merge then gives the later process another. Users know `real_pid`.
     */
    int32_t pid, real_pid;
    uint32_t task;
    int32_t rank;            /* It may be NO_RANK. */
    const struct host *host; /* It is NULL for an ordinary program. */
    const char **arguments;  /* The list ends with NULL. */
    bool of_interest, is_copy;
    int64_t calls;
    uint64_t peak_resident_bytes;
};

struct model_thread {
    int32_t pid, tid;
    const char *name;
    uint64_t cpu_ns, system_ns, queued_ns, paused_ns, faults; /* These are as in EVENT_THREAD. */
    /* It was first and last seen to work for a call at these times, and for a script, or they are 0. */
    uint64_t first_in_call, last_in_call, first_in_script, last_in_script;
};

struct model_module {
    uint32_t id;
    unsigned build; /* Modules of one name are numbered in load order, from 1. */
    bool watched, has_other_builds, is_part_of_host;
    bool is_own;       /* The evidence says that the user built it. ownership.h has the last word. */
    bool is_temporary; /* Its next build will have another path. */
    bool is_mpi;       /* Only a live run sets this. */
    const char *name, *path, *build_id;
    int64_t built;
    /* Its file became another build then, while it stayed loaded. Otherwise this is 0. */
    uint64_t stale_since;
    const char *pinned_by;         /* This unique symbol keeps a stale build loaded, or it is NULL. */
    const char *root;              /* This goes before a path in its container, and is "" outside one. */
    struct symbolizer *symbolizer; /* It is NULL in a recording. */
    const char *source_names;      /* Only a recording sets this. See model_source_names. */
    struct machine_code **code;    /* This caches the functions that have been asked for. */
    size_t code_count;
};

/* Packages often give their files the same name, such as _utils. Those are no builds of one another. */
bool model_modules_are_rivals(const struct model_module *one, const struct model_module *other);

struct finished_call {
    uint64_t start, duration_ns;
};

/* These sum up measurements of how fast a CPU ran. Only their ratios mean anything. */
struct speeds {
    uint64_t count, sum, sum_of_squares;
};

static inline void speeds_add(struct speeds *speeds, struct speeds more)
{
    *speeds = (struct speeds){speeds->count + more.count, speeds->sum + more.sum,
                              speeds->sum_of_squares + more.sum_of_squares};
}

enum {
    SLOWEST_CALLS = 10,
    TREND_STEPS = 32
};

#define TREND_STEP (500 * MILLISECOND)

struct model_entry {
    uint32_t id, module;
    enum probe_kind probe;
    enum entry_kind kind;
    uint64_t address;
    const char *name, *symbol, *reason;
    struct event_totals totals;
    uint64_t *buckets; /* There are LATENCY_BUCKETS of them, or it is NULL. */
    struct finished_call slowest[SLOWEST_CALLS];
    size_t slowest_count;
    uint64_t trend_ns[TREND_STEPS]; /* This ring holds its time in the steps up to `last_step`. */
    uint64_t last_step;
    struct call_gaps call_gaps;
    struct speeds speeds;     /* These were measured during its calls. */
    struct coercion coercion; /* This is the largest that was seen in its calls. */
    bool coercions_vary;
};

/* A cell has these flags beside those of enum sample_flag. */
enum {
    CELL_HAS_WATCHED_FRAME = 1 << 16,
    CELL_IS_CONVERSION = 1 << 17, /* This is the host's time around its entry's calls. */
    /* Below the innermost script frame, an extension or else a library was running. */
    CELL_IN_EXTENSION = 1 << 18,
    CELL_IN_LIBRARY = 1 << 19,
    /* The thread waited in MPI. Such a cell has SAMPLE_WAITING too, even if the thread spun on a CPU. */
    CELL_WAITS_FOR_RANKS = 1 << 20,
    CELL_SPINS = 1 << 21,
};

/* A cell is the sum of the samples that agree in all that a query can ask about. */
struct cell {
    struct cell_key {
        uint32_t stack, entry, thread, flags;
        uint32_t script_stack; /* It has script frames among the native ones, or it is NO_STACK. */
    } key;
    uint32_t unused;
    uint64_t weight_ns, samples;
    uint64_t delay_ns; /* This is as in EVENT_SAMPLE. */
};

/* A rank that waits in MPI yields its CPU to others, so its time in the queue is a part of the wait. */
static inline uint64_t cell_listed_ns(const struct cell *cell)
{
    return cell->weight_ns + (cell->key.flags & CELL_WAITS_FOR_RANKS ? cell->delay_ns : 0);
}

/* A script that waits outside any call has time only in the queries that know of scripts. */
static inline bool cell_is_only_of_script(const struct cell_key *key)
{
    return key->flags & SAMPLE_WAITING && !key->entry && !(key->flags & CELL_WAITS_FOR_RANKS);
}

struct host_exit {
    bool known;
    int code, signal; /* At most one of these is not 0. */
};

struct crash {
    struct crash_facts facts;
    int32_t pid, tid;
    uint32_t stack, script_stack; /* Either may be NO_STACK. */
    const char *message;          /* libc said this as it aborted. It may be NULL. */
};

static inline void model_thread_clear(struct model_thread *thread)
{
    *thread = (struct model_thread){.pid = thread->pid, .tid = thread->tid, .name = thread->name};
}

/* Zeroes an entry's sums, but keeps its names, its open calls, and its shortest and longest time. */
void model_entry_clear(struct model_entry *entry);

/* Keeps the call if it is among the entry's slowest. */
void model_entry_add_call(struct model_entry *entry, struct finished_call call);

/* The ring keeps only the latest steps. */
void model_entry_add_to_trend(struct model_entry *entry, uint64_t step, uint64_t ns);

/* A damaged recording may hold any numbers, and a signed sum must not overflow. */
static inline int64_t wrapping_sum(int64_t one, int64_t other)
{
    return (int64_t)((uint64_t)one + (uint64_t)other);
}
