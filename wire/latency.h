/* This sorts durations into the buckets of a histogram. Each power of two has 32 buckets, so a bucket's
 * middle is within 1.6% of every duration in it. The last bucket starts at 78 hours. */
#pragma once

#include <stdint.h>

enum {
    LATENCY_STEP_BITS = 5,
    LATENCY_STEPS = 1 << LATENCY_STEP_BITS,
    LATENCY_BUCKETS = 44 * LATENCY_STEPS
};

static inline unsigned latency_bucket(uint64_t ns)
{
    if (ns < LATENCY_STEPS)
        return (unsigned)ns;
    unsigned shift = 63 - LATENCY_STEP_BITS - (unsigned)__builtin_clzll(ns);
    unsigned bucket = shift * LATENCY_STEPS + (unsigned)(ns >> shift);
    return bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1;
}

static inline uint64_t latency_bucket_start(unsigned bucket)
{
    return bucket < LATENCY_STEPS
               ? bucket
               : (uint64_t)(bucket % LATENCY_STEPS + LATENCY_STEPS) << (bucket / LATENCY_STEPS - 1);
}

static inline uint64_t latency_bucket_middle(unsigned bucket)
{
    return (latency_bucket_start(bucket) + latency_bucket_start(bucket + 1)) / 2;
}
