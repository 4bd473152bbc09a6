/* This query lists those that share a job's work: its ranks, or else its tasks, or else one machine's
 * workers. */
#pragma once

#include "profile/ranks/rank_rows.h"

/* Only the given processes can be ranks. */
void ranks_init(struct ranks *ranks, struct model *model, const struct period *period, const int32_t *pids,
                size_t count);
void ranks_done(struct ranks *ranks);

/* Gives "rank", "task" or "worker". */
const char *rank_noun(enum rank_kind kind);
