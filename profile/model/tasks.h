/* A task is one run of mextop. A model has one, or after a merge one for each recording. */
#pragma once

#include "base/placement.h"
#include "profile/model/records.h"

struct task {
    struct placement placement;
    int32_t root;
    uint64_t started_at; /* This counts from 1970, and is 0 in a recording from before that was kept. */
    uint64_t seen_at;    /* Its file was last known to be the same then. This too counts from 1970. */
    uint64_t wall_ns;
    uint64_t update_ns; /* While it runs, its recording is updated about this often. */
    unsigned allowed_cpus;
    struct host_exit exit;
    bool is_unfinished;
    bool is_alone_in_file; /* `path` can be opened to see this task alone. */
    const char *path;      /* It was read from this file, or this is "". */
};

enum task_state {
    TASK_RUNNING,
    TASK_SILENT, /* Its recording is unfinished, and an update is long overdue. */
    TASK_FAILED,
    TASK_DONE,
    TASK_STATES
};

/* Returns how long ago an unfinished task's recording was brought up to date, and otherwise 0. */
uint64_t task_age(const struct task *task);
enum task_state task_state(const struct task *task);

static inline bool task_has_rank(const struct task *task)
{
    return task->placement.rank != NO_RANK || task->placement.array_task != NO_RANK;
}

/* Commands that differ only in words with digits, such as ports and seeds, have the same pattern. It is never
 * 0. */
uint64_t command_pattern(const char *const *words);

/* This is one process's part in an entry's totals. */
struct entry_share {
    int32_t pid;
    uint32_t entry; /* The key ends here. */
    int64_t calls, errors, total_ns, self_ns;
};

void entry_share_add(struct entry_share *sum, const struct entry_share *more);

/* A large merge pools the cells of all threads. Each thread then keeps only its part in each cell. Recordings
 * hold these bytes. */
struct cell_share {
    uint32_t cell;
    float weight_ns, delay_ns;
};

static inline double cell_share_ns(const struct cell_share *share)
{
    return (double)share->weight_ns + share->delay_ns;
}

/* A sum of shares from a damaged recording may be too large for an integer. */
static inline uint64_t whole_ns(double ns)
{
    return ns < (double)INT64_MAX ? (uint64_t)ns : INT64_MAX;
}

struct cell_shares {
    struct cell_share *shares;
    size_t count;
};

/* The pooled cells go by a made-up thread with this tid. */
#define POOL_TID 0

/* Sorts cells that are not pooled into a list for each thread. */
struct cell_shares *cell_shares_of(const struct cell *cells, size_t count, size_t thread_count);
void cell_shares_free(struct cell_shares *lists, size_t thread_count);
