/* This is what the wait loop keeps about faults: a crash that is not certain yet, and a thread's watchpoints.
 */
#pragma once

#include "tracer/os/remote_memory.h"
#include "wire/event.h"
#include "wire/guarded.h"

enum {
    ROUTINE_FAULTS = 8,
    WATCHPOINTS = 4, /* The processor has this many. */
};

struct crash_state {
    /* A handler has caught this fault, and only what follows will show whether it was a crash. It may be
     * NULL. */
    struct event *held;
    remote_address pc;
    uint64_t call_id; /* The fault came in this call, or this is 0. */
    bool is_in_extension, has_left_handler;
    bool has_ended; /* A crash that the host did not survive has been reported. */
    /* The host has come through a fault at each of these places. */
    remote_address routine[ROUTINE_FAULTS];
    unsigned routine_count;
    uint64_t
        last_registers; /* This is a hash of those at the last fault, which has come this often in a row. */
    unsigned repeats;
};

struct watchpoints {
    uint64_t requests;
    struct watchpoint {
        int file; /* This is -1 if it is not in use. */
        struct wanted_watchpoint wanted;
        remote_address block;
        uint64_t serial, call_id;
        uint64_t request; /* This is the number of the request that it came with. */
        uint64_t value;   /* The watched bytes were last seen to hold this. */
        uint64_t hits;
    } points[WATCHPOINTS];
};

void watchpoints_free(struct watchpoints *watchpoints);
