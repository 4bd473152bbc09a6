/* This query says why code is slow, from the instructions of its hottest loop and the samples in them. */
#pragma once

#include "profile/query/profile.h"
#include "symbols/loops.h"

struct makeup {
    struct loop loop;
    const char *library; /* The loop is inside this function of a library, or this is NULL. */
    /* These are CPU times of the whole loop. The parts of it do not overlap. */
    uint64_t ns, call_ns, division_ns;
    struct kernel_time kernel;
    const char *main_callee; /* It is NULL if no sample fell in a call. */
};

/* Describes the loop that has most of the time that is charged to the place. With NONE for that, it takes the
 * function's own time. Returns false if that time is mostly outside loops. */
bool profile_makeup(const struct profile *profile, struct model *model, uint32_t place, uint32_t function,
                    struct makeup *makeup);
