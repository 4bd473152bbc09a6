#include "profile/model/timeline.h"

#include "base/memory.h"

static void drop_shorter_half(struct timeline *timeline)
{
    AUTO_FREE uint64_t *durations = memory_resize(NULL, timeline->count * sizeof *durations);
    for (size_t i = 0; i < timeline->count; i++)
        durations[i] = timeline->calls[i].duration_ns;
    memory_sort_numbers(durations, timeline->count);
    timeline->shortest_ns = durations[timeline->count / 2] + 1;
    size_t kept = 0;
    for (size_t i = 0; i < timeline->count; i++)
        if (timeline->calls[i].duration_ns >= timeline->shortest_ns)
            timeline->calls[kept++] = timeline->calls[i];
    timeline->count = kept;
}

void timeline_add(struct timeline *timeline, struct timed_call call)
{
    if (timeline->count >= (timeline->most ?: MOST_TIMED_CALLS))
        drop_shorter_half(timeline);
    call.serial = ++timeline->last_serial;
    if (call.duration_ns >= timeline->shortest_ns)
        *APPEND(timeline->calls, timeline->count) = call;
}
