/* The channel holds the calls of one process, in memory that the tracer reads while the host runs. It has
 * exact totals for each entry, each thread's open calls, and a lossy ring of finished calls. Writers never
 * wait. A buggy extension can overwrite it, so every index is checked where it is used. */
#pragma once

#include "wire/latency.h"
#include "wire/parts.h"

#define CHANNEL_MAGIC UINT64_C(0x316c656e6e616863)

enum {
    CHANNEL_ENTRIES = 1024,
    CHANNEL_THREADS = 512, /* Calls on further threads are counted but not timed. */
    CHANNEL_DEPTH = 256,   /* Deeper calls are counted but not timed. Octave has the same recursion limit. */
    CHANNEL_RING = 8192,
};

enum {
    CHANNEL_NEVER_OWNED,
    CHANNEL_RELEASED
};

struct channel_totals {
    uint64_t calls, errors, untimed;
    uint64_t sum_ns; /* This sums the durations of all finished calls. */
    /* Total time leaves out the first of these, and self time the second. */
    uint64_t recursive_ns, nested_ns;
    uint64_t inverted_min_ns, max_ns; /* The minimum is inverted, so that zeroed memory means "none yet". */
};

struct channel_call {
    uint64_t stack; /* The call's return address lies here. */
    uint64_t start_ns, nested_ns;
    uint16_t entry;
    uint8_t has_failed; /* The entry has reported an error, and is yet to return. */
    uint8_t failure;    /* This is its probe's enum call_failure. */
    uint32_t serial;
};

struct channel_thread {
    uint32_t tid; /* This id is from the host's own pid namespace. */
    uint32_t depth, serial;
    uint64_t anchor_cycles, anchor_ns; /* The agent last read the kernel's clock at this moment. */
    struct channel_call calls[CHANNEL_DEPTH];
};

struct channel_interval {
    uint64_t sequence; /* This is its position in the ring plus 1, and is written last. */
    uint64_t start_ns, duration_ns;
    uint32_t tid, serial, entry, failed;
};

struct channel {
    uint64_t magic;
    uint64_t ring_head;
    uint64_t calls_listed; /* The ring takes this many calls of each entry, and after that only some. */
    uint16_t hints[CHANNEL_THREADS];  /* By a hash of a thread's key, this says where to look for it first. */
    uint64_t owners[CHANNEL_THREADS]; /* These keys of threads run parallel to `threads`. */
    struct channel_interval ring[CHANNEL_RING];
    struct channel_totals totals[CHANNEL_ENTRIES] __attribute__((aligned(64)));
    struct channel_thread threads[CHANNEL_THREADS];
    BETWEEN_PARTS(before_histograms);
    uint64_t histograms[CHANNEL_ENTRIES][LATENCY_BUCKETS];
};

#define CHANNEL_READ(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define CHANNEL_WRITE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define CHANNEL_ADD(field, amount) __atomic_fetch_add(&(field), amount, __ATOMIC_RELAXED)
