/* This measures the rate of the processor's time-stamp counter, which the call agent reads. */
#pragma once

#include <stdint.h>

struct cycle_reading {
    uint64_t cycles, ns;
};

struct cycle_reading cycles_read(void);

/* Returns the nanoseconds in a cycle, times 2^32. Returns 0 unless the kernel itself keeps time by the
 * counter, which shows that it is steady and the same on every CPU. */
uint64_t cycles_length_since(struct cycle_reading earlier);
