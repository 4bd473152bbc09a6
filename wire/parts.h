/* The memory that a host shares with us comes in parts. Each ends in an array, of which the host maps only as
 * much as it has needed so far, so that a job under `ulimit -v` keeps its address space. An inaccessible page
 * lies on either side of what is mapped, so that a stray write faults as it would without us. */
#pragma once

#include <stdint.h>

enum part {
    PART_THREADS,
    PART_HISTOGRAMS,
    PART_CALLER_NOTES,
    PART_CALLER_TEXT,
    PART_HEAP_SITES,
    PART_HEAP_BLOCKS,
    PART_COUNT
};

enum {
    GUARD_SIZE = 4096,     /* This is one page. */
    PART_STEP = 128 << 10, /* A part's array starts with this size, and grows by it. */
};

/* This comes between two parts, and is never mapped in the host. It leaves room for the guard of each. */
#define BETWEEN_PARTS(name) uint8_t name[2 * GUARD_SIZE] __attribute__((aligned(GUARD_SIZE)))

/* The control page is followed by two banks of addresses, and each attach maps its parts in the bank that the
 * last did not use. So a thread that has been stuck inside the agent since then finishes its writes where
 * nobody reads them. */
#define BANK_SIZE (UINT64_C(1) << 28)
#define BANK_COUNT 2
