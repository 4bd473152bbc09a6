/* Stretches of time that do not overlap, kept in order although they come out of order. The oldest are
 * forgotten. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct span_of_time {
    uint64_t start, end;
    uint32_t tag, more; /* the caller's */
};

struct spans {
    struct span_of_time *spans;
    size_t count;
};

/* Those from `*first` up to the result touch the stretch. */
size_t spans_touching(const struct spans *spans, uint64_t start, uint64_t end, size_t *first);

/* Puts one in the place of those from `first` up to `last`. */
void spans_replace(struct spans *spans, size_t first, size_t last, struct span_of_time span);

/* Adds a stretch to the union, and returns by how much that has grown. */
uint64_t spans_cover(struct spans *spans, uint64_t start, uint64_t end);
