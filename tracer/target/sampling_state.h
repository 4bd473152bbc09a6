/* This is the sampler's record of one thread. It belongs to the wait loop. */
#pragma once

#include "base/range.h"
#include "tracer/os/procfs.h"

struct sampling_state {
    bool active; /* It is looked at on every tick, and not only when unexplained CPU time shows up. */
    bool wants_sample;
    uint64_t last_look; /* This is 0 before the first look. */
    uint64_t not_before;
    uint64_t owed_wait_ns; /* This much time was spent in sleeps that ended before their stacks were read. */
    struct thread_times times; /* These are the times that were read last. */
    uint64_t unreported_cpu_ns, unseen_cpu_ns, window_cpu_ns;
    struct {
        remote_address sp, pc;
        uint64_t runs;
    } sleep; /* This identifies the sleep whose stack was unwound last. */
    /* This part of its stack was copied, if it was running at the last look. */
    struct address_range last_copy;
    unsigned spared_stops; /* This many stops in a row were skipped, since it was between calls. */
    uint64_t spared_ns;    /* The skipped stops stood for this much time. */
    bool owes_spared_time; /* The sample that is wanted stands for the skipped stops too. */
    bool took_our_cpu;     /* It took our CPU when it was last resumed. */
    unsigned slow_stops;   /* This many of its stops in a row came too late for our spin. */
    unsigned looks_asleep; /* It was asleep at this many looks in a row. */
};
