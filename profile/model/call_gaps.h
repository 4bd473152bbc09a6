/* This measures how long the interpreter takes to reach an entry's next call, in a tight loop. */
#pragma once

#include "wire/event.h"

struct call_gaps {
    /* `listed` comes from the first calls, which are known singly. `summed` comes from the totals, which also
     * see a loop that starts later, but include the time of other entries. */
    struct gap_sums {
        uint64_t calls, tight_calls, tight_ns;
    } listed, summed;
    uint64_t last_totals;
    int32_t last_pid;
    uint64_t gap_ns; /* This is the mean gap. It is 0 unless most calls come in a tight loop. */
};

/* `gap_ns` runs from the end of the thread's last call, of any entry. */
void call_gaps_add_call(struct call_gaps *gaps, uint64_t gap_ns);
void call_gaps_add_totals(struct call_gaps *gaps, const struct event *totals);

/* Adds another recording's gap, which stands for that many calls. */
void call_gaps_merge(struct call_gaps *gaps, uint64_t gap_ns, uint64_t calls);
