#include "collect/intervals.h"

#include "base/memory.h"

#include <string.h>

enum {
    MOST_SPANS = 1 << 15
};

size_t spans_touching(const struct spans *spans, uint64_t start, uint64_t end, size_t *first)
{
    size_t low = 0;
    for (size_t high = spans->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (spans->spans[middle].end < start)
            low = middle + 1;
        else
            high = middle;
    }
    *first = low;
    while (low < spans->count && spans->spans[low].start <= end)
        low++;
    return low;
}

void spans_replace(struct spans *spans, size_t first, size_t last, struct span_of_time span)
{
    size_t after = spans->count - last;
    if (first == last)
        APPEND(spans->spans, spans->count);
    memmove(spans->spans + first + 1, spans->spans + last, after * sizeof span);
    spans->spans[first] = span;
    spans->count = first + 1 + after;
    if (spans->count == MOST_SPANS) {
        spans->count /= 2;
        memmove(spans->spans, spans->spans + spans->count, spans->count * sizeof span);
    }
}

uint64_t spans_cover(struct spans *spans, uint64_t start, uint64_t end)
{
    size_t first, last = spans_touching(spans, start, end, &first);
    uint64_t covered = 0;
    for (size_t i = first; i < last; i++) {
        start = MIN(start, spans->spans[i].start);
        end = MAX(end, spans->spans[i].end);
        covered += spans->spans[i].end - spans->spans[i].start;
    }
    spans_replace(spans, first, last, (struct span_of_time){start, end, 0, 0});
    return end - start - covered;
}
