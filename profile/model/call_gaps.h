/* How long the interpreter takes to get to an entry's next call, where it is called in a tight loop. */
#pragma once

#include "wire/event.h"

struct call_gaps {
    /* From the first calls, which are known singly; and from the totals, which also see a loop that starts
     * later, but count other entries' time into it. */
    struct gaps {
        uint64_t calls, tight_calls, tight_ns;
    } listed, summed;
    uint64_t last_totals;
    int32_t last_pid;
    uint64_t gap_ns; /* the mean; 0 unless most calls come in a tight loop */
};

/* `gap_ns` runs from the end of the thread's last call, of any entry. */
void call_gaps_add_call(struct call_gaps *call_gaps, uint64_t gap_ns);
void call_gaps_add_totals(struct call_gaps *call_gaps, const struct event *totals);
