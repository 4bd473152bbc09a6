/* This holds what --heap has found. It is filled by collect/heap_scan.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HEAP_CALLS_FOR_GROWTH = 3 /* Two blocks may be an old and a new one. */
};

/* The worst verdict comes last. Recordings hold these numbers. */
enum heap_verdict {
    HEAP_FREED,
    HEAP_IN_USE,      /* Only calls that are still open hold blocks. */
    HEAP_HANDED_OVER, /* The blocks are in arrays or objects that the interpreter now holds. */
    HEAP_CACHE,       /* The blocks are from one or two calls, or are replaced over time. */
    HEAP_SETTLED,     /* It grew with the first calls, and not with the later half. */
    HEAP_UNLOADED,    /* The blocks are still live, and their module is gone. */
    HEAP_LOST_ON_ERROR,
    HEAP_GROWS,
    HEAP_VERDICTS
};

struct heap_counts {
    uint64_t allocations, bytes, live_allocations, live_bytes, peak_bytes;
    uint64_t leaked_bytes, growth_bytes; /* Growth is for one call. Both are 0 unless it leaks. */
    uint64_t leaked_allocations;
    /* Its line has leaked in this many of the entry's calls. Of a line's sums, only one holds these. */
    uint64_t leaking_calls, calls;
};

/* This sums the allocations of one stack and entry in one process. */
struct heap_sum {
    uint32_t stack, entry;
    int32_t process; /* This is the id of the process's shared tables. */
    uint16_t verdict;
    uint16_t resource; /* This is an enum heap_resource. */
    struct heap_counts counts;
};

struct heap {
    struct heap_sum *sums;
    size_t count;
    uint64_t peak_bytes; /* This is the highest peak of any one process. */
    uint64_t lost;
    bool has_begun;
};

static inline void heap_sum_hand_over(struct heap_sum *sum)
{
    sum->verdict = HEAP_HANDED_OVER;
    sum->counts.leaked_bytes = sum->counts.growth_bytes = sum->counts.leaked_allocations = 0;
}
