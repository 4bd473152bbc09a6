/* What --heap has found. collect/heap_scan.h fills it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HEAP_CALLS_FOR_GROWTH = 3 /* two blocks may be an old and a new one */
};

/* The worst last. Recordings hold these numbers. */
enum heap_verdict {
    HEAP_FREED,
    HEAP_IN_USE,      /* by a call that is still open */
    HEAP_HANDED_OVER, /* in arrays that the interpreter now holds */
    HEAP_CACHE,       /* from one or two calls, or replaced as it goes */
    HEAP_SETTLED,     /* it grew with the first calls, and not with the later half */
    HEAP_UNLOADED,    /* still live, and its module is gone */
    HEAP_LOST_ON_ERROR,
    HEAP_GROWS,
    HEAP_VERDICTS
};

struct heap_counts {
    uint64_t allocations, bytes, live_allocations, live_bytes, peak_bytes;
    uint64_t leaked_bytes, growth_bytes; /* the second for each call; both 0 unless it leaks */
};

/* Of one stack and entry in one process. */
struct heap_sum {
    uint32_t stack, entry;
    int32_t process; /* the number of its annex */
    uint32_t verdict;
    struct heap_counts counts;
};

struct heap {
    struct heap_sum *sums;
    size_t count;
    uint64_t peak_bytes; /* of the process with the highest */
    uint64_t lost;
    bool has_begun;
};
