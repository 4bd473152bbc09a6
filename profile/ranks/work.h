/* This tells a rank's work from its waiting for others. */
#pragma once

#include "profile/ranks/rank_rows.h"

/* Returns what `is_idle` of struct ranks holds. The caller frees it. */
bool *work_find_idle_cells(struct model *model, const struct period *period);

bool work_includes(const struct ranks *ranks, const struct rank_row *row, uint32_t cell);

/* Sets the row's work and its waits in MPI. */
void work_measure(const struct ranks *ranks, struct rank_row *row);
