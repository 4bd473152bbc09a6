/* A sample as the wait loop hands it to the reporter: registers and a copy of the stack. */
#pragma once

#include "tracer/sample/unwind.h"

enum {
    MOST_NESTED_ENTRIES = 8
};

/* Each once, the outermost first. */
struct nested_entries {
    uint32_t ids[MOST_NESTED_ENTRIES];
    size_t count;
    uint32_t innermost; /* or 0; in a recursion it is not the last */
};

/* What the reporter remembers of a thread between samples. Only the atomic fields are the wait loop's to
 * touch. An uncounted call is one that no probe saw begin; only the stack shows it. */
struct shared_thread {
    _Atomic unsigned references;
    _Atomic bool may_be_in_old_call; /* one from before the attach or fork */
    _Atomic bool in_uncounted_call;
    _Atomic bool ended;
    pid_t pid, tid;
    bool counts_old_call;
    struct nested_entries uncounted, joined;

    struct event_frame *frames; /* of its last sleep */
    size_t frame_count;
    uint32_t frame_flags;
};

struct shared_thread *shared_thread_new(pid_t pid, pid_t tid);
struct shared_thread *shared_thread_retain(struct shared_thread *shared);
void shared_thread_release(struct shared_thread *shared);

/* A thread's counted calls. */
struct open_calls {
    uint32_t entry; /* of the innermost, or 0 */
    uint64_t id, start_ns;
    remote_address outermost_stack;
    uint32_t last_gateway; /* with none open: the entry last called, if it is a MEX file's */
};

enum raw_stack {
    RAW_NONE,
    RAW_COPY,       /* the data is stack memory */
    RAW_FRAMES,     /* the data is a struct native_stack, cut after its last frame */
    RAW_SAME_SLEEP, /* as in the thread's last sample */
};

struct raw_sample {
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
