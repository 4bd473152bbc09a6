/* The history holds the model's changes of the last few seconds, for views of just those. */
#pragma once

#include "base/clock.h"
#include "wire/event.h"

#define HISTORY_SPAN (5 * SECOND)

/* A change refers to a row of one of the model's tables. */
struct change {
    uint64_t time;
    enum {
        CHANGE_CELL,
        CHANGE_DELAY,
        CHANGE_THREAD,
        CHANGE_PROCESS,
        CHANGE_CALLS,
        CHANGE_ERRORS,
        CHANGE_TOTAL,
        CHANGE_SELF,
        CHANGE_BUCKET,
        CHANGE_SLOW_CALL
    } kind;
    uint32_t row;
    int64_t amount;
    uint64_t detail; /* This is a cell's samples, a bucket's number, or a call's start. */
};

struct history {
    bool is_kept;
    struct change *changes; /* They are roughly in order of time, and some are older than the span. */
    size_t count, prune_at;
};

void history_add(struct history *history, struct change change);
