/* The wait loop hands this to the reporter for each sample. It has the registers and a copy of the stack. */
#pragma once

#include "tracer/sample/unwind.h"
#include "tracer/target/call_counters.h"
#include "tracer/target/shared_thread.h"

enum raw_stack {
    RAW_NONE,
    RAW_COPY,       /* The data is a copy of stack memory. */
    RAW_FRAMES,     /* The data is a struct native_stack, cut after its last frame. */
    RAW_SAME_SLEEP, /* The stack is the same as in the thread's last sample. */
};

struct resolver;

struct raw_sample {
    struct resolver *resolver;
    struct shared_thread *shared; /* A queued sample holds a reference to this. */
    struct stack_view view;       /* A queued sample holds a reference to the layout in this. */
    uint64_t time, weight_ns, wall_ns;
    uint32_t flags, speed;
    struct open_calls own, other; /* `other` is the process's newest call, if this thread is in none. */
    bool is_independent;          /* The thread runs a script of its own, and is no other's worker. */
    struct open_entries nest;     /* These are listed only if the innermost call's entry is provisional. */
    bool seek_uncounted_call;
    bool ends_wait; /* The thread stopped on its way out of a system call that does nothing but wait. */
    bool waits_for_lock;
    bool is_host_time; /* The time is the host's own, unless the stack has a watched module. */
    const struct script_frame
        *script; /* The outermost comes first. In a queued sample they follow the data. */
    size_t script_count;
    bool has_script_of_call; /* Its script stack is that of an earlier sample of its call, so it was not read.
                              */
    remote_address evaluator; /* These two are as in struct script_stack. */
    bool is_collecting;
    enum raw_stack stack;
    size_t data_size;
    _Alignas(16) uint8_t data[];
};

/* Where extensions also run outside calls, they often call back, as when a module imports another. Only what
 * lies inside the innermost script frame then says whose time it is. */
static inline bool raw_sample_ends_at_script(const struct raw_sample *sample)
{
    const struct host *host = sample->view.layout->host;
    return sample->is_host_time && sample->script_count && host && host->uncounted_code;
}
