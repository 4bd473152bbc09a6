/* This keeps intervals of time that do not overlap, in order although they come out of order. It forgets the
 * oldest. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct interval {
    uint64_t start, end;
    uint32_t tag, more; /* These are for the caller's own use. */
};

struct intervals {
    struct interval *intervals;
    size_t count;
};

/* The intervals from `*first` up to the result touch the given one. */
size_t intervals_touching(const struct intervals *intervals, uint64_t start, uint64_t end, size_t *first);

/* Puts one interval in the place of those from `first` up to `last`. */
void intervals_replace(struct intervals *intervals, size_t first, size_t last, struct interval interval);

/* Adds an interval to the union, and returns by how much that has grown. */
uint64_t intervals_cover(struct intervals *intervals, uint64_t start, uint64_t end);
