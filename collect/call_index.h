/* The recent calls of one process, to be asked which one a thread was in at some moment. */
#pragma once

#include "base/table.h"
#include "wire/event.h"

struct indexed_call {
    uint64_t start, end; /* UINT64_MAX while it is open */
    uint32_t entry;
    uint32_t outer; /* how many places later its caller is listed, or 0 */
    bool is_first;  /* of its entry */
};

struct call_index {
    struct table threads;
    struct table first_calls; /* their ids, by entry */
    uint64_t known_until;
};

void call_index_init(struct call_index *index);
void call_index_done(struct call_index *index);

/* Takes EVENT_CALL, EVENT_OPEN_CALL and EVENT_CALLS_KNOWN. Returns whether it is the end of an entry's first
 * call. */
bool call_index_apply(struct call_index *index, const struct event *event);

/* The thread's innermost call, or else the newest of another thread, whose worker it is. The entry is 0 if
 * there was none, and UINT32_MAX if that is too long ago to tell. `tid` is as the process sees it. */
struct indexed_call call_index_find(const struct call_index *index, uint32_t tid, uint64_t time);
