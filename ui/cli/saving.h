/* This keeps a run's output files up to date: recordings twice a second, the others when the host is idle,
 * and that of --job at its own pace. */
#pragma once

#include "collect/collector.h"
#include "ui/cli/job_output.h"
#include "ui/export/output.h"

struct saving {
    struct output *outputs;
    size_t count;
    struct recorder **recorders; /* Each output has one, or NULL if it needs none or that has failed. */
    struct job_output job;       /* It has no path without --job. */
    uint64_t next_update;
    uint64_t saved_up_to; /* This was the run's `last_call` when the other outputs were last written. */
};

void saving_init(struct saving *saving, struct output *outputs, size_t count);
void saving_done(struct saving *saving);

/* Does what is due, and returns when more is. A failure can wait for the last write. */
uint64_t saving_keep_up(struct saving *saving, struct collector *collector);

/* Writes one output for the last time. */
bool saving_finish(struct saving *saving, size_t index, struct report *report, struct error *error);
