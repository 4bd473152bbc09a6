/* This reads one process's caller table, and puts script frames above its samples. It trusts nothing in the
 * table. */
#pragma once

#include "profile/model/model.h"
#include "wire/shared_tables.h"

struct callers_scan {
    struct site_seen {
        uint32_t stack; /* It is the stack's id + 1, or 0. */
        uint64_t ns;    /* The model has been given this much of the site's time. */
    } * sites;
    size_t site_count;
    uint64_t notes_read;
    struct caller_note *open; /* Each duration is the time that has been credited so far. */
    size_t open_count;
    struct table stacks[2]; /* These give each call's stack by its id. The newer table comes first. */
    struct event **held;
    size_t held_count;
};

void callers_scan_init(struct callers_scan *scan);
void callers_scan_done(struct callers_scan *scan);

/* Keeps a copy of a sample until its call's script stack is known. */
void callers_scan_hold(struct callers_scan *scan, const struct event *sample);

void callers_scan_run(struct callers_scan *scan, const struct shared_tables *tables, struct model *model,
                      uint64_t now, bool is_last);
