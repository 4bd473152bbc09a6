/* The heap's part of the annex: sums for each stack that allocates, and a hash table of the live blocks. */
#pragma once

#include "wire/channel.h"

enum {
    HEAP_FRAMES = 48,
    HEAP_SITES = 1 << 14,
    HEAP_BLOCKS = 1 << 22,
    HEAP_CHAINS = 1 << 20,
    HEAP_LOCKS = 1 << 9,
    HEAP_FAILURES = 1 << 18,
    HEAP_FAILURE_PROBES = 4,
};

/* How a hooked function takes its arguments. A slot holds one in place of an entry. */
enum heap_function {
    HEAP_FREE,
    HEAP_MALLOC,
    HEAP_CALLOC,
    HEAP_REALLOC,
    HEAP_MEMALIGN,
    HEAP_POSIX_MEMALIGN,
    HEAP_DESTROY_ARRAY,

    /* The host frees what these return... */
    HEAP_HOST_MALLOC,
    HEAP_HOST_CALLOC,
    HEAP_HOST_REALLOC,
    HEAP_HOST_STRING,
    HEAP_HOST_CREATE,

    /* ...unless it is made persistent, put into an array that is, or replaced in a cell or field. */
    HEAP_KEEP_MEMORY,
    HEAP_KEEP_ARRAY,
    HEAP_SET_CELL,
    HEAP_SET_FIELD,
    HEAP_SET_FIELD_BY_NUMBER,
};

/* A frame is a module's id above an address in it. */
#define HEAP_ADDRESS_BITS 44

struct heap_site {
    uint64_t hash;
    uint32_t entry; /* its index + 1, or 0 */
    uint32_t frame_count;
    uint64_t allocations, bytes, live_allocations, live_bytes, peak_bytes;
    uint64_t longest_stay;        /* of the freed blocks, in calls */
    uint64_t frames[HEAP_FRAMES]; /* the hooked function first */
} __attribute__((aligned(64)));

struct heap_block {
    uint64_t address; /* 0 if this one is spare */
    uint64_t size;
    uint64_t call; /* a key */
    uint32_t next;
    uint16_t site;
    uint16_t is_hosts : 1; /* so it is not counted as live */
    uint16_t place : 15;   /* a hash of the cell or field that an array was last put into, or 0 */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each lock has a cache line of its own. */
struct heap_table {
    uint64_t loader_start, loader_size; /* the tracer writes these */
    uint32_t chains[HEAP_CHAINS] __attribute__((aligned(64)));
    uint64_t lost; /* events; the tracer adds one if it cannot hook a way to free */
    uint64_t live_bytes, peak_bytes;
    uint32_t site_count, block_count; /* blocks count from 1 */
    struct heap_lock {
        uint32_t is_held, first_spare;
    } __attribute__((aligned(64))) site_lock, locks[HEAP_LOCKS];
    uint16_t site_slots[2 * HEAP_SITES]; /* a hash table of indexes + 1 */
    struct heap_site sites[HEAP_SITES];
    uint64_t failed_calls[HEAP_FAILURES]; /* a hash table of keys; a full one forgets */

    struct heap_block blocks[HEAP_BLOCKS];
};

static inline uint32_t heap_failure_slot(uint64_t call, unsigned probe)
{
    return (uint32_t)((call * UINT64_C(0x9e3779b97f4a7c15) >> 40) + probe) % HEAP_FAILURES;
}
