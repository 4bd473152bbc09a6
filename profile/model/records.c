#include "profile/model/records.h"

#include "base/memory.h"
#include "symbols/libraries.h"

#include <stdlib.h>
#include <string.h>

void run_settings_done(struct run_settings *settings)
{
    free((void *)settings->command);
    free(settings->module_patterns);
    free(settings->entry_names);
    free(settings->view.owner_patterns);
}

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

void model_entry_add_to_trend(struct model_entry *entry, uint64_t step, uint64_t ns)
{
    for (uint64_t i = 1; i <= MIN(clock_between(entry->last_step, step), TREND_STEPS); i++)
        entry->trend_ns[(entry->last_step + i) % TREND_STEPS] = 0;
    entry->last_step = MAX(entry->last_step, step);
    if (entry->last_step - step < TREND_STEPS)
        entry->trend_ns[step % TREND_STEPS] += ns;
}

bool model_modules_are_rivals(const struct model_module *one, const struct model_module *other)
{
    const char *first = library_path_among_packages(one->path),
               *second = library_path_among_packages(other->path);
    return !first || !second || strcmp(first, second) == 0;
}
