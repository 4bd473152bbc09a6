/* A sample as the wait loop hands it to the reporter: registers and a copy of the stack. */
#pragma once

#include "tracer/sample/unwind.h"
#include "tracer/target/call_counters.h"
#include "tracer/target/shared_thread.h"

enum raw_stack {
    RAW_NONE,
    RAW_COPY,       /* the data is stack memory */
    RAW_FRAMES,     /* the data is a struct native_stack, cut after its last frame */
    RAW_SAME_SLEEP, /* as in the thread's last sample */
};

struct resolver;

struct raw_sample {
    struct resolver *resolver;
    struct shared_thread *shared; /* a reference */
    struct stack_view view;       /* with a reference to its layout */
    uint64_t time, weight_ns, wall_ns;
    uint32_t flags;
    int crash_signal;
    struct open_calls own, other; /* `other`: the process's newest call, if this thread has none */
    bool seek_uncounted_call;
    bool is_host_time; /* unless its stack has a watched module */
    enum raw_stack stack;
    size_t data_size;
    _Alignas(16) uint8_t data[];
};
