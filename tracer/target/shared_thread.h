/* This part of a thread's sampling state outlives the thread for as long as its samples are queued.
 * An uncounted call is one that no probe saw begin, so that only the stack shows it. */
#pragma once

#include "wire/event.h"

#include <sys/types.h>

enum {
    MOST_NESTED_ENTRIES = 8
};

/* Each entry is listed once, the outermost first. */
struct nested_entries {
    uint32_t ids[MOST_NESTED_ENTRIES];
    size_t count;
    uint32_t innermost; /* It is 0 for none. In a recursion it is not the last of the list. */
};

/* Only the reporter touches this, once the thread's first sample has been queued. */
struct thread_reporter_state {
    bool counts_old_call;
    struct nested_entries uncounted, joined;
    struct event_frame *frames; /* The thread last slept with this stack. */
    size_t frame_count;
    uint32_t frame_flags;
    uint32_t sampled_entry; /* Its last stack showed this entry, which has no probe. */
    uint32_t *script; /* These are the ids of the last script stack that was read, the innermost first. */
    size_t script_count;
};

struct shared_thread {
    _Atomic unsigned references;
    pid_t pid, tid;
    _Atomic bool may_be_in_old_call; /* Such a call began before the attach or the fork. */
    _Atomic bool in_uncounted_call;
    _Atomic unsigned stacks_to_search; /* The reporter has yet to look for such a call in this many stacks. */
    _Atomic bool ended;
    struct thread_reporter_state reporter;
};

struct shared_thread *shared_thread_new(pid_t pid, pid_t tid);
struct shared_thread *shared_thread_retain(struct shared_thread *shared);
void shared_thread_release(struct shared_thread *shared);
