/* The annexes of the live processes, mapped for reading. */
#pragma once

#include "collect/callers_scan.h"
#include "collect/heap_scan.h"

struct table_readers {
    struct table_reader {
        const struct shared_tables *tables;
        int32_t pid;
        struct heap_scan heap;
        struct callers_scan callers;
    } * open;
    size_t count;
    uint64_t next_heap_scan, next_callers_scan;
};

/* Takes over the `fd` of an EVENT_TABLES. */
void table_readers_note(struct table_readers *readers, struct model *model, const struct event *event,
                        int fd);

/* Whether it has taken the event, to give it to the model once its callers are known. */
bool table_readers_hold_sample(struct table_readers *readers, const struct model *model,
                               const struct event *event);

/* Does what is due, and returns when more is. */
uint64_t table_readers_keep_up(struct table_readers *readers, struct model *model);

/* Reads them for the last time, and lets go. */
void table_readers_finish(struct table_readers *readers, struct model *model);
