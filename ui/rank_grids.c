#include "ui/rank_grids.h"

#define RANK(field) offsetof(struct rank_row, field)

const struct column spread_help_column = {"LEAST", COLUMN_DURATION, 0, true,
                                          "with MEAN and MOST: a row's time in one rank or worker"};
const struct column rank_work_column = {"WORK", COLUMN_DURATION, RANK(work_ns), true,
                                        "a rank's time without its waits for other ranks"};
const struct column rank_mpi_column = {"IN MPI", COLUMN_DURATION, RANK(mpi_ns), true,
                                       "time that a rank waited in MPI for others"};
const struct column rank_age_column = {"AGE", COLUMN_DURATION, RANK(age_ns), true,
                                       "time since an unfinished rank's recording was updated"};

enum {
    RANK_WORK_AT = 5
};

static const struct placed_column columns[] = {
    COLUMN("RANK", COLUMN_TEXT, RANK(label), 0, false),
    COLUMN("MACHINE", COLUMN_TEXT, RANK(machine), 2, true),
    COLUMN("STATE", COLUMN_TEXT, RANK(state_text), 1, true),
    {&rank_age_column, 1},
    COLUMN("WALL", COLUMN_DURATION, RANK(wall_ns), 4, true),
    [RANK_WORK_AT] = {&rank_work_column, 1},
    {&rank_mpi_column, 2},
    COLUMN("CPU", COLUMN_DURATION, RANK(cpu_ns), 5, false),
    COLUMN("CALLS", COLUMN_COUNT, RANK(calls), 3, true),
    COLUMN("JOB", COLUMN_TEXT, RANK(job), 3, true),
};

const struct grid_shape *rank_grid_for(const struct ranks *ranks, size_t most)
{
    static const struct grid_shape by_number = {columns, COUNT_OF(columns), sizeof(struct rank_row),
                                                .first_sort = 0},
                                   by_work = {columns, COUNT_OF(columns), sizeof(struct rank_row),
                                              .first_sort = RANK_WORK_AT};
    return ranks->count > most ? &by_work : &by_number;
}
