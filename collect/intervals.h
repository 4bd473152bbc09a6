/* Stretches of time that do not overlap, kept in order although they come out of order. The oldest are
 * forgotten. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct interval {
    uint64_t start, end;
    uint32_t tag, more; /* the caller's */
};

struct intervals {
    struct interval *intervals;
    size_t count;
};

/* Those from `*first` up to the result touch the stretch. */
size_t intervals_touching(const struct intervals *intervals, uint64_t start, uint64_t end, size_t *first);

/* Puts one in the place of those from `first` up to `last`. */
void intervals_replace(struct intervals *intervals, size_t first, size_t last, struct interval interval);

/* Adds a stretch to the union, and returns by how much that has grown. */
uint64_t intervals_cover(struct intervals *intervals, uint64_t start, uint64_t end);
