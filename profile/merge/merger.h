/* A merger adds up the models of several recordings. */
#pragma once

#include "profile/model/model.h"

struct merger {
    struct run_settings settings;
    struct model model;
    const struct view_settings *view;
    bool pools_cells;
    struct table modules, entries, scripts, code,
        pids;              /* These find what is there already, by its identity. */
    uint32_t stand_ins[2]; /* The pooled cells go by these threads: one for forks, one for the rest. */
    int32_t last_spare_pid, last_heap_process;
    uint64_t ends_at;     /* The parts so far had ended then, counted from 1970. */
    uint64_t clock_shift; /* This turns such a time into one of the model's. */
    bool frames_are_stale;
};

/* What `view` points to must outlive the merger, which must not move. With `pools_cells`, the threads share
 * one set of cells. That must be set if any part is pooled. */
void merger_init(struct merger *merger, const struct view_settings *view, bool pools_cells);
void merger_done(struct merger *merger);

/* Add the parts in the order in which they started. Then finish, which takes at least one part. */
void merger_add(struct merger *merger, struct model *part);
void merger_finish(struct merger *merger);

/* Begins again with no parts. Modules, entries and functions keep their ids, so a view can stay where it is.
 */
void merger_restart(struct merger *merger, bool pools_cells);

/* Puts a note on the merge itself before the parts' warnings. */
void merger_add_note(struct merger *merger, const char *text);
