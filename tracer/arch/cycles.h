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

/* Times two microseconds of arithmetic that keeps every unit of a core busy, so a busy hyperthread slows it
 * as much as it can slow anything. Returns turns of the loop in a microsecond. Recordings hold these figures,
 * so the loop must never change. */
uint32_t cycles_measure_speed(void);
