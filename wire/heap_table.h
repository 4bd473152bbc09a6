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
    /* heap_handler.S passes most calls of the first two groups on by itself. */
    HEAP_FREE,
    HEAP_DELETE,
    HEAP_DELETE_ARRAY,
    HEAP_HOST_FREE,

    HEAP_MALLOC,
    HEAP_CALLOC,
    HEAP_NEW,
    HEAP_NEW_ARRAY,
    HEAP_HOST_VECTOR, /* It makes an object that the host's garbage collector frees. */

    HEAP_REALLOC,
    HEAP_MEMALIGN,
    HEAP_POSIX_MEMALIGN,
    HEAP_SPECIAL_MALLOC, /* It takes a size first, and promises more than malloc does. */
    HEAP_USABLE_SIZE,

    /* The host frees what these return, unless one of the next group prevents that. */
    HEAP_HOST_MALLOC,
    HEAP_HOST_CALLOC,
    HEAP_HOST_REALLOC,
    HEAP_HOST_STRING,
    HEAP_HOST_CREATE,
    HEAP_HOST_DUPLICATE,

    /* These make a block persistent, put it into an array that may be, or replace it in a cell or field. */
    HEAP_KEEP_MEMORY,
    HEAP_KEEP_ARRAY,
    HEAP_SET_CELL,
    HEAP_SET_FIELD,
    HEAP_SET_FIELD_BY_NUMBER,
    HEAP_DESTROY_ARRAY,

    /* These take or release something other than memory. */
    HEAP_OPEN,
    HEAP_OPEN_PAIR,
    HEAP_OPEN_STREAM,
    HEAP_OPEN_FOLDER,
    HEAP_CLOSE,
    HEAP_CLOSE_STREAM,
    HEAP_CLOSE_FOLDER,
    HEAP_SERVE_STREAM, /* What it allocates goes when the stream is closed, so it is no leak of its own. */
    HEAP_PRESERVE,
    HEAP_UNPRESERVE,
    HEAP_ADD_FINALIZER,
    HEAP_RUN_FINALIZER,

    /* Only --check hooks the rest. These two take a descriptor, a buffer and its size. */
    HEAP_FILL_BUFFER,
    HEAP_SEND_BUFFER,

    /* Calls from the function's own module pass. */
    HEAP_GET_DATA,
    HEAP_GET_PART, /* It hands out another part of an array, such as its dimensions. */
    HEAP_GET_SIZE, /* It may make the array's dimensions, to be handed out later. */
    HEAP_SET_DATA,
    HEAP_HOST_API, /* Only the interpreter's thread may call it. */
    HEAP_ENTER_CRITICAL,
    HEAP_LEAVE_CRITICAL,
    HEAP_FUNCTIONS
};

/* These tell the groups above. */
#define HEAP_IS_BETWEEN(function, first, last) ((unsigned)(function) - (first) <= (unsigned)(last) - (first))
#define HEAP_FREES(function) ((function) <= HEAP_HOST_FREE)
#define HEAP_RESIZES(function) ((function) == HEAP_REALLOC || (function) == HEAP_HOST_REALLOC)
#define HEAP_IS_ALLOCATORS(function) \
    (HEAP_IS_BETWEEN(function, HEAP_MALLOC, HEAP_SPECIAL_MALLOC) && (function) != HEAP_HOST_VECTOR)
#define HEAP_IS_HOSTS(function) HEAP_IS_BETWEEN(function, HEAP_HOST_MALLOC, HEAP_HOST_DUPLICATE)

/* A block may stand for something other than memory. Recordings hold these numbers. */
enum heap_resource {
    RESOURCE_MEMORY,
    RESOURCE_DESCRIPTOR,
    RESOURCE_PRESERVED,
    RESOURCE_FINALIZER, /* It is an object whose finalizer has yet to run. */
    HEAP_RESOURCES
};

/* Such a block has its resource above this many bits of its address. */
#define HEAP_RESOURCE_SHIFT 56

/* A slot adds these to the function when its arguments are not passed in C's usual way. */
enum {
    HEAP_WITH_32_BITS = 1 << 6, /* Its indexes, and in Fortran its sizes, have 32 bits. */
    HEAP_IN_FORTRAN = 1 << 7,   /* It takes the addresses of its arguments, and counts from 1. */
};
_Static_assert((int)HEAP_FUNCTIONS <= HEAP_WITH_32_BITS, "they share a byte");
#define HEAP_FUNCTION_OF(word) ((enum heap_function)((word) % HEAP_WITH_32_BITS))

/* A frame is one word, with a module's id above this many bits of an address in that module. */
#define HEAP_ADDRESS_BITS 44

struct heap_site {
    uint64_t hash;
    uint32_t entry; /* This is the entry's index plus 1, or 0 outside a call. */
    uint16_t frame_count, resource;
    uint64_t first_call, last_call; /* It has allocated in the calls with these keys. */
    uint64_t allocations, bytes, live_allocations, live_bytes, peak_bytes;
    uint64_t longest_stay;        /* No freed block has lived through more calls than this. */
    uint64_t frames[HEAP_FRAMES]; /* The hooked function comes first. */
} __attribute__((aligned(64)));

struct heap_block {
    uint64_t address; /* This is 0 while the record is unused. */
    uint64_t size : 48;
    uint64_t family : 8;     /* This is an enum block_family. Only --check sets it. */
    uint64_t has_canary : 1; /* --check has made the block longer, to put one after it. */
    uint64_t call;           /* The block was allocated in the call with this key. */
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
