/* The annexes of the live processes, mapped for reading. */
#pragma once

#include "collect/callers_scan.h"
#include "collect/heap_scan.h"

struct annexes {
    struct mapped_annex {
        const struct annex *annex;
        int32_t pid;
        struct heap_scan heap;
        struct callers_scan callers;
    } * open;
    size_t count;
    uint64_t next_heap_scan, next_callers_scan;
};

/* Takes over the `fd` of an EVENT_ANNEX. */
void annexes_note(struct annexes *annexes, struct model *model, const struct event *event, int fd);

/* Whether it has taken the event, to give it to the model once its callers are known. */
bool annexes_hold_sample(struct annexes *annexes, const struct model *model, const struct event *event);

/* Does what is due, and returns when more is. */
uint64_t annexes_keep_up(struct annexes *annexes, struct model *model);

/* Reads them for the last time, and lets go. */
void annexes_finish(struct annexes *annexes, struct model *model);
