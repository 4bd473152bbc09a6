/* A spread is the least, mean and greatest of a time over a job's ranks. A rank with no such time counts as
 * 0. */
#pragma once

#include "base/memory.h"
#include "profile/ranks/ranks.h"

struct spread {
    uint64_t min_ns, mean_ns, max_ns;
    bool is_known;
};

/* This says which rows each of a period's cells counts for. */
struct cell_rows {
    uint32_t *list_of_cell; /* This is a place in `lists`. */
    uint32_t *lists;        /* Each list of rows ends with TABLE_NONE. The one at place 0 is empty. */
    size_t list_size, row_count;
};

void cell_rows_init(struct cell_rows *rows, size_t cell_count, size_t row_count);
void cell_rows_done(struct cell_rows *rows);

static inline void cell_rows_add(struct cell_rows *rows, uint32_t row)
{
    *APPEND(rows->lists, rows->list_size) = row;
}

/* Adds a list that holds only this row, and returns its place in `lists`. */
static inline uint32_t cell_rows_add_single(struct cell_rows *rows, uint32_t row)
{
    uint32_t list = (uint32_t)rows->list_size;
    cell_rows_add(rows, row);
    cell_rows_add(rows, TABLE_NONE);
    return list;
}

enum spread_measure {
    MEASURE_SAMPLED, /* This is the time that a list of functions shows. */
    MEASURE_WALL,    /* This adds the time in a queue for a CPU. */
    MEASURE_WORK     /* This is the wall time without the waits for others. */
};

/* Adds one rank's time to each row's sum. */
void spread_add_rank(const struct ranks *ranks, const struct rank_row *rank, const struct cell_rows *rows,
                     enum spread_measure measure, double *sums);

/* Both return an array that the caller frees. The second is of the entries' exact total times, in the
 * period's order. */
struct spread *spreads_of_cells(const struct ranks *ranks, const struct cell_rows *rows,
                                enum spread_measure measure);
struct spread *spreads_of_entries(const struct ranks *ranks, const struct model *model);
