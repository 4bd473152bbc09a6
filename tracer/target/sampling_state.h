/* This is the sampler's record of one thread. It belongs to the wait loop. */
#pragma once

#include "base/range.h"
#include "tracer/os/procfs.h"

struct sampling_state {
    bool active; /* looked at on every tick; others only when unexplained CPU time shows up */
    bool wants_sample;
    uint64_t last_look; /* 0 before the first */
    uint64_t not_before;
    uint64_t owed_wait_ns;     /* of sleeps that ended before their stacks were read */
    struct thread_times times; /* as last read */
    uint64_t unreported_cpu_ns, unseen_cpu_ns, window_cpu_ns;
    struct {
        remote_address sp, pc;
        uint64_t runs;
    } sleep;                        /* the one last unwound */
    struct address_range last_copy; /* of its stack, if it was running at the last look */
    unsigned spared_stops;          /* in a row, while it was between calls */
    uint64_t spared_ns;             /* what those stood for */
    bool owes_spared_time;          /* the sample that is wanted stands for them too */
    bool took_our_cpu;              /* when it was last resumed */
    unsigned slow_stops;            /* in a row */
    unsigned looks_asleep;          /* in a row */
};
