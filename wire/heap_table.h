/* This part of the shared tables serves --heap. It holds sums for each stack that allocates, and a hash table
 * of the live blocks. */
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

/* This says how a hooked function takes its arguments. A slot holds one in place of an entry's index. */
enum heap_function {
    HEAP_FREE,
    HEAP_MALLOC,
    HEAP_CALLOC,
    HEAP_REALLOC,
    HEAP_MEMALIGN,
    HEAP_POSIX_MEMALIGN,
    HEAP_DESTROY_ARRAY,

    /* The host frees what these return, unless one of the next group prevents that. */
    HEAP_HOST_MALLOC,
    HEAP_HOST_CALLOC,
    HEAP_HOST_REALLOC,
    HEAP_HOST_STRING,
    HEAP_HOST_CREATE,

    /* These make a block persistent, put it into an array that may be, or replace it in a cell or field. */
    HEAP_KEEP_MEMORY,
    HEAP_KEEP_ARRAY,
    HEAP_SET_CELL,
    HEAP_SET_FIELD,
    HEAP_SET_FIELD_BY_NUMBER,
};

/* A slot adds these to the function when its arguments are not passed in C's usual way. */
enum {
    HEAP_WITH_32_BITS = 1 << 6, /* Its indexes, and in Fortran its sizes, have 32 bits. */
    HEAP_IN_FORTRAN = 1 << 7,   /* It takes the addresses of its arguments, and counts from 1. */
};
#define HEAP_FUNCTION_OF(word) ((enum heap_function)((word) % HEAP_WITH_32_BITS))

/* A frame is one word, with a module's id above this many bits of an address in that module. */
#define HEAP_ADDRESS_BITS 44

struct heap_site {
    uint64_t hash;
    uint32_t entry; /* This is the entry's index plus 1, or 0 outside a call. */
    uint32_t frame_count;
    uint64_t allocations, bytes, live_allocations, live_bytes, peak_bytes;
    uint64_t longest_stay;        /* No freed block has lived through more calls than this. */
    uint64_t frames[HEAP_FRAMES]; /* The hooked function comes first. */
} __attribute__((aligned(64)));

struct heap_block {
    uint64_t address; /* This is 0 while the record is unused. */
    uint64_t size;
    uint64_t call; /* The block was allocated in the call with this key. */
    uint32_t next;
    uint16_t site;
    uint16_t is_hosts : 1; /* The host will free it, so it is not counted as live. */
    uint16_t place : 15;   /* This is a hash of the cell or field that an array was last put into, or 0. */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each lock has a cache line of its own. */
struct heap_table {
    uint64_t loader_start, loader_size; /* The tracer writes where the dynamic loader lies. */
    uint32_t chains[HEAP_CHAINS] __attribute__((aligned(64)));
    /* This counts missed events. The tracer sets it to 1 if it cannot hook a function that frees. */
    uint64_t lost;
    uint64_t live_bytes, peak_bytes;
    uint32_t site_count, block_count; /* Blocks are numbered from 1. */
    struct heap_lock {
        uint32_t is_held, first_spare;
    } __attribute__((aligned(64))) site_lock, locks[HEAP_LOCKS];
    uint16_t site_slots[2 * HEAP_SITES]; /* This hash table holds the indexes of sites plus 1. */
    /* This hash table holds the keys of failed calls, and forgets some when it is full. */
    uint64_t failed_calls[HEAP_FAILURES];

    struct heap_site sites[HEAP_SITES];
    BETWEEN_PARTS(before_blocks);
    struct heap_block blocks[HEAP_BLOCKS];
};

static inline uint32_t heap_failure_slot(uint64_t call, unsigned probe)
{
    return (uint32_t)((call * UINT64_C(0x9e3779b97f4a7c15) >> 40) + probe) % HEAP_FAILURES;
}
