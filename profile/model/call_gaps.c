#include "profile/model/call_gaps.h"

#include "base/clock.h"
#include "base/memory.h"

enum {
    FEWEST_CALLS = 100,
    MOST_LISTED = 1000,    /* after about these, only slow calls are listed */
    LONGEST_GAP_NS = 50000 /* beyond that, the interpreter has other work to do */
};

static uint64_t mean_of(const struct gaps *gaps)
{
    return gaps->tight_calls >= FEWEST_CALLS && gaps->tight_calls * 2 > gaps->calls
               ? gaps->tight_ns / gaps->tight_calls
               : 0;
}

static void add(struct call_gaps *call_gaps, struct gaps *gaps, uint64_t calls, uint64_t ns)
{
    gaps->calls += calls;
    if (ns / calls <= LONGEST_GAP_NS) {
        gaps->tight_calls += calls;
        gaps->tight_ns += ns;
    }
    uint64_t listed = mean_of(&call_gaps->listed), summed = mean_of(&call_gaps->summed);
    call_gaps->gap_ns = listed && summed ? MIN(listed, summed) : listed ?: summed;
}

void call_gaps_add_call(struct call_gaps *call_gaps, uint64_t gap_ns)
{
    if (call_gaps->listed.calls < MOST_LISTED)
        add(call_gaps, &call_gaps->listed, 1, gap_ns);
}

void call_gaps_add_totals(struct call_gaps *call_gaps, const struct event *totals)
{
    if (totals->pid == call_gaps->last_pid && totals->totals.calls > 0)
        add(call_gaps, &call_gaps->summed, (uint64_t)totals->totals.calls,
            clock_between(call_gaps->last_totals + (uint64_t)MAX(totals->totals.total_ns, 0), totals->time));
    call_gaps->last_totals = totals->time;
    call_gaps->last_pid = totals->pid;
}
