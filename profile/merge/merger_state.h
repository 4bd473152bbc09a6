/* The merger's files share this state. */
#pragma once

#include "profile/model/model.h"

struct merger {
    struct run_settings settings;
    struct model model;
    const struct view_settings *view;
    bool pools_cells;

    /* These find what is there already, by its identity. */
    struct table modules, entries, scripts, code, pids;
    /* The pooled cells go by these threads. The second is for forked processes. */
    uint32_t stand_ins[2];
    int32_t last_spare_pid, last_heap_process;
    uint64_t ends_at;     /* The parts so far had ended then, counted from 1970. */
    uint64_t clock_shift; /* This turns such a time into one of the model's. */
    bool frames_are_stale;
};
