/* This judges whether an allocating stack leaks, from the calls that its live blocks came from. */
#pragma once

#include "profile/model/heap.h"
#include "wire/shared_tables.h"

/* This sums up the live blocks of one stack that came from finished calls with one outcome. A call is known
 * by its number among its entry's calls, from 1. */
struct live_blocks {
    uint64_t bytes, oldest, newest, second_newest;
    uint64_t calls[HEAP_CALLS_FOR_GROWTH]; /* These are the first few different calls. */
    unsigned call_count;
};

struct leak_evidence {
    struct live_blocks returned, failed;
    bool last_has_failed; /* The last call in which the stack allocated has failed. */
};

void live_blocks_add(struct live_blocks *blocks, uint64_t number, uint64_t size);

/* `calls` counts the finished calls of the stack's entry. Whether the module is unloaded, or the script holds
 * the blocks, is for the caller to consider. */
enum heap_verdict leak_verdict_of(const struct heap_site *site, const struct leak_evidence *evidence,
                                  uint64_t calls);
