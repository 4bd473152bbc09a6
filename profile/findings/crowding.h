/* This tells whether a job runs more threads at once than it has CPUs. */
#pragma once

#include "profile/query/profile.h"

struct crowding {
    size_t threads, processes; /* This many ran at once. Both are 0 if the CPUs were enough. */
    uint64_t ready_ns,
        queued_ns; /* They could have run for this long, and of that had no CPU for this long. */
    uint64_t lasted_ns;
    unsigned cpus;
    const char *machine; /* It is "" unless several recordings were merged. */
    const struct entry_row
        *entry; /* Most of their CPU time went into this. With NULL, it was the script's. */
};

struct crowding crowding_of(const struct model *model, const struct profile *profile);
