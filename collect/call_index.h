/* This keeps a process's recent calls, to tell which one a thread was in at some moment. */
#pragma once

#include "base/table.h"
#include "collect/intervals.h"
#include "wire/event.h"

struct indexed_call {
    uint64_t start, end; /* The end is UINT64_MAX while the call is open. */
    uint32_t entry;
    uint32_t outer; /* Its caller is listed this many places later, or it is 0. */
    bool is_first;  /* It is its entry's first call. */
};

struct call_index {
    struct table threads;
    struct table first_calls; /* This holds the id of each entry's first call. */
    uint64_t known_until;
    struct intervals gaps; /* Calls were lost in these times. */
};

void call_index_init(struct call_index *index);
void call_index_done(struct call_index *index);

/* Takes EVENT_CALL, EVENT_OPEN_CALL and EVENT_CALLS_KNOWN. Returns whether it is the end of an entry's first
 * call. */
bool call_index_apply(struct call_index *index, const struct event *event);

/* Returns the thread's innermost call, or else the newest call of another thread, whose worker it is. The
 * entry is 0 if there was none, and UINT32_MAX if the calls of that time are lost or forgotten. `tid` is as
 * the process sees it. */
struct indexed_call call_index_find(const struct call_index *index, uint32_t tid, uint64_t time);
