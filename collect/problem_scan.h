/* This reads the problems that the agent has listed in one process's shared tables. */
#pragma once

#include "profile/model/model.h"

/* The model has been given this much of each count so far. */
struct problem_scan {
    uint64_t counts[CHECK_PROBLEMS], coverage[COVERAGES];
};

/* With `is_last`, it takes problems even if their modules have not been announced. */
void problem_scan_run(struct problem_scan *scan, const struct check_table *check, struct model *model,
                      bool is_last);
