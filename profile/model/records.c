#include "profile/model/records.h"

#include "base/memory.h"

#include <string.h>

void model_entry_clear(struct model_entry *entry)
{
    struct event_totals *totals = &entry->totals;
    *totals = (struct event_totals){.open = totals->open, .min_ns = totals->min_ns, .max_ns = totals->max_ns};
    entry->slowest_count = 0;
    if (entry->buckets)
        memset(entry->buckets, 0, LATENCY_BUCKETS * sizeof *entry->buckets);
}

void model_entry_add_call(struct model_entry *entry, struct finished_call call)
{
    size_t place = entry->slowest_count;
    for (; place > 0 && entry->slowest[place - 1].duration_ns < call.duration_ns; place--)
        if (place < SLOWEST_CALLS)
            entry->slowest[place] = entry->slowest[place - 1];
    if (place < SLOWEST_CALLS)
        entry->slowest[place] = call;
    entry->slowest_count = MIN(entry->slowest_count + 1, SLOWEST_CALLS);
}
