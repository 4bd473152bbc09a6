/* The annexes of the live processes, mapped for reading. */
#pragma once

#include "profile/heap_scan.h"

struct annexes {
    struct mapped_annex {
        const struct annex *annex;
        struct heap_scan heap;
    } * open;
    size_t count;
    uint64_t next_heap_scan;
};

/* Takes over the `fd` of an EVENT_ANNEX. */
void annexes_note(struct annexes *annexes, struct model *model, const struct event *event, int fd);

/* Does what is due, and returns when more is. */
uint64_t annexes_keep_up(struct annexes *annexes, struct model *model);

/* Reads them for the last time, and lets go. */
void annexes_finish(struct annexes *annexes, struct model *model);
