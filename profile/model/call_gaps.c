#include "profile/model/call_gaps.h"

#include "base/clock.h"
#include "base/memory.h"

enum {
    FEWEST_CALLS = 100,
    MOST_LISTED = 1000,    /* After about this many, only slow calls are listed. */
    LONGEST_GAP_NS = 50000 /* In a longer gap, the interpreter has other work to do. */
};

static uint64_t mean_of(const struct gap_sums *sums)
{
    return sums->tight_calls >= FEWEST_CALLS && sums->tight_calls * 2 > sums->calls
               ? sums->tight_ns / sums->tight_calls
               : 0;
}

static void add(struct call_gaps *gaps, struct gap_sums *sums, uint64_t calls, uint64_t ns)
{
    sums->calls += calls;
    if (ns / calls <= LONGEST_GAP_NS) {
        sums->tight_calls += calls;
        sums->tight_ns += ns;
    }
    uint64_t listed = mean_of(&gaps->listed), summed = mean_of(&gaps->summed);
    gaps->gap_ns = listed && summed ? MIN(listed, summed) : listed ?: summed;
}

void call_gaps_add_call(struct call_gaps *gaps, uint64_t gap_ns)
{
    if (gaps->listed.calls < MOST_LISTED)
        add(gaps, &gaps->listed, 1, gap_ns);
}

void call_gaps_add_totals(struct call_gaps *gaps, const struct event *totals)
{
    if (totals->pid == gaps->last_pid && totals->totals.calls > 0)
        add(gaps, &gaps->summed, (uint64_t)totals->totals.calls,
            clock_between(gaps->last_totals + (uint64_t)MAX(totals->totals.total_ns, 0), totals->time));
    gaps->last_totals = totals->time;
    gaps->last_pid = totals->pid;
}

void call_gaps_merge(struct call_gaps *gaps, uint64_t gap_ns, uint64_t calls)
{
    gaps->summed.calls += calls;
    gaps->summed.tight_calls += gap_ns ? calls : 0;
    gaps->summed.tight_ns += gap_ns * calls;
    gaps->gap_ns = mean_of(&gaps->summed);
}
