/* This reads a job's recordings, and merges them. */
#pragma once

#include "base/progress.h"
#include "profile/merge/merger.h"
#include "recording/job_files.h"

#include <stdatomic.h>

/* Beyond this many cells in all, the threads' cells are pooled. A cell takes about 400 bytes in a report. */
#define MOST_UNPOOLED_CELLS 600000

struct merge_request {
    const struct view_settings *view;
    size_t most_unpooled_cells;
    struct progress *progress;
    atomic_bool *is_called_off; /* Another thread may set this. It may be NULL. */
};

/* Returns NULL if no recording can be read. The job gains notes, which the merged model has too. */
struct merger *job_merge(struct job_files *job, struct merge_request request, struct error *error);

/* Frees `*merger`, which may be NULL. It suits CLEANUP. */
void job_merge_free(struct merger **merger);
