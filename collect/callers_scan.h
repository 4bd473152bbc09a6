/* Reads the callers out of one process's annex, and puts their frames above its samples. It trusts nothing
 * there. */
#pragma once

#include "profile/model/model.h"
#include "wire/shared_tables.h"

struct callers_scan {
    struct site_seen {
        uint32_t stack; /* + 1 */
        uint64_t ns;    /* that the model has been given */
    } * sites;
    size_t site_count;
    uint64_t notes_read;
    struct caller_note *open; /* their durations are what has been credited so far */
    size_t open_count;
    struct table stacks[2]; /* of calls, by id; the newer first */
    struct event **held;
    size_t held_count;
};

void callers_scan_init(struct callers_scan *scan);
void callers_scan_done(struct callers_scan *scan);

/* Takes a sample whose call may be told of later. */
void callers_scan_hold(struct callers_scan *scan, const struct event *sample);

void callers_scan_run(struct callers_scan *scan, const struct shared_tables *tables, struct model *model,
                      uint64_t now, bool is_last);
