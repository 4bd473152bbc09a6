/* These are the columns of a job's ranks, and those that show a row's spread over them. */
#pragma once

#include "profile/ranks/spread.h"
#include "ui/grid.h"

#define SPREAD_COLUMN(title, row, field, expendability) \
    COLUMN(title, COLUMN_DURATION, offsetof(row, spread.field), expendability, true)

/* The mean goes first when room is short, since the total says as much. */
#define SPREAD_COLUMNS(row) \
    SPREAD_COLUMN("LEAST", row, min_ns, 2), SPREAD_COLUMN("MEAN", row, mean_ns, 3), \
        SPREAD_COLUMN("MOST", row, max_ns, 2)

extern const struct column spread_help_column, rank_work_column, rank_mpi_column, rank_age_column;

/* Ranks go by their numbers. A list that has room for only `most` of them starts with those that work most.
 */
const struct grid_shape *rank_grid_for(const struct ranks *ranks, size_t most);

/* The list of processes says as much about one machine's workers. */
static inline bool ranks_are_worth_a_list(const struct ranks *ranks)
{
    return ranks->count && ranks->rows->kind != RANK_OF_WORKER;
}
