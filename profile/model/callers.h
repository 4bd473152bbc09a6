/* What --callers has found. collect/callers_scan.h fills it. */
#pragma once

#include "base/table.h"

#include <stdbool.h>

/* The made-up module that script frames are in. */
#define SCRIPT_MODULE (UINT32_C(1) << 20)

struct caller_sum {
    uint32_t stack, entry; /* the key */
    uint64_t ns;
};

/* One of an entry's slowest calls. */
struct described_call {
    uint64_t start, duration_ns;
    uint32_t entry, stack;
    const char *arguments; /* a line for each */
};

enum {
    CALLS_IN_SIZE_BIN = 7
};

struct sized_call {
    uint64_t elements, ns;
};

/* An entry's calls whose largest arguments are within half an octave. */
struct size_bin {
    uint32_t entry, bin; /* the key */
    uint64_t count;
    struct sized_call typical; /* the median of... */
    struct sized_call latest[CALLS_IN_SIZE_BIN];
};

struct callers {
    struct table sums, sizes;
    struct described_call *slowest;
    size_t slowest_count;
};

void callers_init(struct callers *callers);
void callers_done(struct callers *callers);

/* Whether it would be kept. */
bool callers_is_among_slowest(const struct callers *callers, uint32_t entry, uint64_t duration_ns);
void callers_add_slow_call(struct callers *callers, struct described_call call);
void callers_add_size(struct callers *callers, uint32_t entry, struct sized_call call);
