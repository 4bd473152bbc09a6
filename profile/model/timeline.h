/* Single calls, in bounded memory: when it is full, the shorter half goes. */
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
    uint64_t serial; /* from 1, in the order of arrival */
    uint64_t start, duration_ns;
    uint32_t entry;
    int32_t pid, tid;
    enum call_outcome outcome;
    const char *name; /* of GPU work... */
    uint32_t sum;     /* ...and the row that it is counted in */
};

struct timeline {
    struct timed_call *calls;
    size_t count;
    uint64_t last_serial;
    uint64_t shortest_ns; /* that is still taken */
};

void timeline_add(struct timeline *timeline, struct timed_call call);
