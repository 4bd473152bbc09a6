/* These are the sampler's records of one thread and of one process. They belong to the wait loop. */
#pragma once

#include "base/range.h"
#include "tracer/target/time_account.h"

/* A look at a running thread goes through these steps. */
enum look_step {
    LOOK_NONE,
    LOOK_DUE,
    LOOK_AWAITS_PREEMPTER,
    LOOK_AWAITS_STOP
};

struct sampling_state {
    struct thread_times times;      /* These are the times that were read last. */
    struct thread_times unreported; /* The view has not been told of this growth in them. */
    uint64_t unreported_pause_ns, reported_system_ns;
    int cpu; /* It last ran on this CPU, or this is -1 if we have reason to doubt that. */

    struct time_account account;
    bool was_left_out;     /* Its process was not of interest, so it has not been sampled for a time. */
    uint64_t active_until; /* It is looked at on every tick until then, and left alone afterwards. */
    uint64_t unseen_ns;    /* It used this CPU time while it was left alone. */
    uint64_t resumed_at, not_before;
    remote_address resumed_pc; /* It goes on from here after its last stop for a probe or a new thread. */
    unsigned skipped_looks;    /* This many in a row were skipped, since it was between calls. */
    unsigned preemptions_left; /* This many more samples are to be taken with its CPU held. */

    enum look_step step;
    bool is_between_calls, has_missed_preempter;
    bool is_late;                     /* Its next sample follows a late tick. */
    uint64_t preempt_for, preempt_at; /* Its CPU is to be held for this tick, at this time. */
    uint64_t poll_until;

    struct {
        remote_address sp, pc;
        uint64_t runs;
        bool is_wanted; /* It is in a call or a script, so its time counts. */
        bool has_script;
    } sleep; /* This identifies the sleep whose stack was unwound last. */
    /* This part of its stack was copied, if it was running at the last look. */
    struct address_range last_copy;
    uint64_t coercing_call; /* A conversion in this call has been reported. */
};

struct process_sampling_state {
    size_t active_count; /* The process's list of threads starts with this many that are not left alone. */
    clockid_t cpu_clock;
    bool has_cpu_clock;
    uint64_t explained_ns; /* The threads' own times account for this much of that clock. */
    uint64_t next_check, next_sweep, last_sweep;
    uint64_t callers;    /* This is the last value of counters_threads_hash. */
    unsigned revision;   /* This is the last revision of its address space that was seen. */
    int64_t cpu_owed_ns; /* Threads that ended have left this to the next new one. */
};
