#include "collect/intervals.h"

#include "base/memory.h"

#include <string.h>

enum {
    MOST_INTERVALS = 1 << 15
};

size_t intervals_touching(const struct intervals *intervals, uint64_t start, uint64_t end, size_t *first)
{
    size_t low = 0;
    for (size_t high = intervals->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (intervals->intervals[middle].end < start)
            low = middle + 1;
        else
            high = middle;
    }
    *first = low;
    while (low < intervals->count && intervals->intervals[low].start <= end)
        low++;
    return low;
}

void intervals_replace(struct intervals *intervals, size_t first, size_t last, struct interval interval)
{
    size_t after = intervals->count - last;
    if (first == last)
        APPEND(intervals->intervals, intervals->count);
    memmove(intervals->intervals + first + 1, intervals->intervals + last, after * sizeof interval);
    intervals->intervals[first] = interval;
    intervals->count = first + 1 + after;
    if (intervals->count == MOST_INTERVALS) {
        intervals->count /= 2;
        memmove(intervals->intervals, intervals->intervals + intervals->count,
                intervals->count * sizeof interval);
    }
}

uint64_t intervals_cover(struct intervals *intervals, uint64_t start, uint64_t end)
{
    size_t first, last = intervals_touching(intervals, start, end, &first);
    uint64_t covered = 0;
    for (size_t i = first; i < last; i++) {
        start = MIN(start, intervals->intervals[i].start);
        end = MAX(end, intervals->intervals[i].end);
        covered += intervals->intervals[i].end - intervals->intervals[i].start;
    }
    intervals_replace(intervals, first, last, (struct interval){start, end, 0, 0});
    return end - start - covered;
}
