/* These are the rows of the query in ranks.h. */
#pragma once

#include "profile/model/tasks.h"
#include "profile/query/period.h"

enum rank_kind {
    RANK_OF_STEP, /* MPI or Slurm started these together. */
    RANK_OF_ARRAY,
    RANK_OF_TASK, /* It has a recording, but no number. */
    RANK_OF_WORKER
};

struct rank_row {
    uint64_t key;
    enum rank_kind kind;
    int32_t array_task, rank, real_pid;
    const char *label; /* It reads like "3", "task 3" or "pid 4711". */
    const char *machine;
    const char *job; /* It is "" unless there are several. */
    bool is_peer;    /* It counts in the spreads. A client beside its workers does not. */
    uint64_t command;

    /* These are set only where the row is all of a merged task. Of several such tasks, the least well counts.
     */
    const char *state_text, *path; /* `path` is NULL unless one file holds this row and no other. */
    enum task_state state;
    uint64_t wall_ns, age_ns;

    uint64_t calls, cpu_ns;
    uint64_t work_ns; /* It spent this on anything but waiting for others. */
    uint64_t mpi_ns;
    uint64_t first, last; /* It was active between these times, or they are 0. */
    int32_t *pids;
    uint32_t *threads;
    size_t pid_count, thread_count;
};

struct ranks {
    struct rank_row *rows; /* They are in the order of their numbers. */
    size_t count;
    size_t peer_count;    /* It is 0 unless there are two or more. */
    bool peers_are_alike; /* Those that ran together could have had each other's work. */
    const struct period *period;
    struct cell_shares *shares; /* Each thread has a list. */
    size_t share_count;
    bool owns_shares;
    bool *is_idle; /* In the cell at this place, a worker is waiting for something to do. */
};

#define FOR_EACH_PEER(row, ranks) \
    for (const struct rank_row *(row) = (ranks)->rows; (row) < (ranks)->rows + (ranks)->count; (row)++) \
        if ((row)->is_peer)
