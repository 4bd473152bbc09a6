/* A timeline lists single calls in bounded memory. When it is full, it drops the shorter half. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOST_TIMED_CALLS = 100000
};

enum call_outcome {
    CALL_RETURNED,
    CALL_FAILED,
    CALL_STILL_OPEN
};

struct timed_call {
    uint64_t serial; /* Calls are numbered from 1, in the order of arrival. */
    uint64_t start, duration_ns;
    uint32_t entry;
    int32_t pid, tid;
    enum call_outcome outcome;
    const char *name; /* Only GPU work has a name. */
    uint32_t sum;     /* GPU work is counted in this row of the sums. */
};

struct timeline {
    struct timed_call *calls;
    size_t count;
    size_t most; /* It keeps this many calls. With 0, that is MOST_TIMED_CALLS. */
    uint64_t last_serial;
    uint64_t shortest_ns; /* A call that is shorter than this is no longer taken. */
};

void timeline_add(struct timeline *timeline, struct timed_call call);
