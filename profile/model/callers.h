/* This holds what --callers has found. It is filled by collect/callers_scan.c. */
#pragma once

#include "base/table.h"

#include <stdbool.h>

struct caller_sum {
    uint32_t stack, entry; /* These are the key. */
    uint64_t ns;
};

/* This is one of an entry's slowest calls. */
struct described_call {
    uint64_t start, duration_ns;
    uint32_t entry, stack;
    const char *arguments; /* Each argument has a line. */
};

enum {
    CALLS_IN_SIZE_BIN = 7
};

struct sized_call {
    uint64_t elements, ns;
};

/* A bin holds an entry's calls whose largest arguments are within a factor of 1.4 in size. */
struct size_bin {
    uint32_t entry, bin; /* These are the key. */
    uint64_t count;
    struct sized_call typical; /* This is the median of `latest`. */
    struct sized_call latest[CALLS_IN_SIZE_BIN];
};

struct callers {
    struct table sums, sizes;
    struct described_call *slowest;
    size_t slowest_count;
};

void callers_init(struct callers *callers);
void callers_done(struct callers *callers);

/* Tells whether callers_add_slow_call would keep such a call. */
bool callers_is_among_slowest(const struct callers *callers, uint32_t entry, uint64_t duration_ns);
void callers_add_slow_call(struct callers *callers, struct described_call call);
void callers_add_size(struct callers *callers, uint32_t entry, struct sized_call call);
