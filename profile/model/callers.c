#include "profile/model/callers.h"

#include "base/memory.h"
#include "profile/model/records.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void callers_init(struct callers *callers)
{
    *callers = (struct callers){0};
    table_init(&callers->sums, offsetof(struct caller_sum, ns), sizeof(struct caller_sum));
    table_init(&callers->sizes, offsetof(struct size_bin, count), sizeof(struct size_bin));
}

void callers_done(struct callers *callers)
{
    table_done(&callers->sums);
    table_done(&callers->sizes);
    free(callers->slowest);
}

/* Returns the kept call that a slower one would replace, or NULL while the entry has room for more. */
static struct described_call *call_to_replace(const struct callers *callers, uint32_t entry)
{
    struct described_call *shortest = NULL;
    size_t count = 0;
    for (struct described_call *call = callers->slowest; call < callers->slowest + callers->slowest_count;
         call++) {
        count += call->entry == entry;
        if (call->entry == entry && (!shortest || call->duration_ns < shortest->duration_ns))
            shortest = call;
    }
    return count < SLOWEST_CALLS ? NULL : shortest;
}

bool callers_is_among_slowest(const struct callers *callers, uint32_t entry, uint64_t duration_ns)
{
    const struct described_call *shortest = call_to_replace(callers, entry);
    return !shortest || duration_ns > shortest->duration_ns;
}

void callers_add_slow_call(struct callers *callers, struct described_call call)
{
    *(call_to_replace(callers, call.entry) ?: APPEND(callers->slowest, callers->slowest_count)) = call;
}

static int compare_durations(const void *a, const void *b)
{
    return COMPARE(((const struct sized_call *)a)->ns, ((const struct sized_call *)b)->ns);
}

void callers_add_size(struct callers *callers, uint32_t entry, struct sized_call call)
{
    struct size_bin *bin = table_intern_row(
        &callers->sizes, (uint32_t[]){entry, (uint32_t)(2 * log2((double)MAX(call.elements, 1)))});
    bin->latest[bin->count++ % CALLS_IN_SIZE_BIN] = call;
    struct sized_call sorted[CALLS_IN_SIZE_BIN];
    size_t count = MIN(bin->count, CALLS_IN_SIZE_BIN);
    memory_sort(memcpy(sorted, bin->latest, sizeof sorted), count, sizeof *sorted, compare_durations);
    bin->typical = sorted[(count - 1) / 2];
}
