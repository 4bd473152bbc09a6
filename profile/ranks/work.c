#include "profile/ranks/work.h"

#include "base/memory.h"
#include "profile/model/expand.h"

/* A worker has something to do while its package has called back into the user's code. */
static bool runs_users_function(const struct frames *frames, uint32_t id)
{
    bool is_in_users = false;
    for (; id != NONE; id = frames_at(frames, id)->caller) {
        enum owner owner = frames_at(frames, id)->owner;
        if (is_in_users && owner == OWNER_PACKAGE)
            return true;
        is_in_users |= owner == OWNER_USER;
    }
    return false;
}

bool *work_find_idle_cells(struct model *model, const struct period *period)
{
    bool *is_idle = memory_zeroed(period->cell_count);
    for (size_t i = 0; i < period->cell_count; i++) {
        const struct cell *cell = &period->cells[i];
        is_idle[i] = cell_is_only_of_script(&cell->key) &&
                     !runs_users_function(&model->frames, frames_of_stack(model, cell->key.script_stack));
    }
    return is_idle;
}

/* A rank is never idle, since it holds the others up even while it sleeps or reads a file. */
bool work_includes(const struct ranks *ranks, const struct rank_row *row, uint32_t cell)
{
    return !(ranks->period->cells[cell].key.flags &
             (CELL_WAITS_FOR_RANKS | SAMPLE_WORKER | SAMPLE_BESIDE_SCRIPT)) &&
           (row->kind <= RANK_OF_ARRAY || !ranks->is_idle[cell]);
}

struct process_work {
    int32_t pid; /* This is the key. */
    uint64_t ns; /* Its busiest thread has this much. */
};

/* A rank's processes may run in turn or side by side, so their sum counts only as far as the rank lasted. */
void work_measure(const struct ranks *ranks, struct rank_row *row)
{
    CLEANUP(table_done) struct table processes;
    table_init(&processes, sizeof(int32_t), sizeof(struct process_work));
    double mpi_ns = 0;
    uint64_t most_ns = 0, all_ns = 0;
    for (size_t i = 0; i < row->thread_count; i++) {
        const struct cell_shares *list = &ranks->shares[row->threads[i]];
        double work_ns = 0;
        for (const struct cell_share *share = list->shares; share < list->shares + list->count; share++) {
            work_ns += work_includes(ranks, row, share->cell) ? cell_share_ns(share) : 0;
            mpi_ns +=
                ranks->period->cells[share->cell].key.flags & CELL_WAITS_FOR_RANKS ? cell_share_ns(share) : 0;
        }
        struct process_work *process =
            table_intern_row(&processes, &ranks->period->threads[row->threads[i]].pid);
        all_ns += clock_between(process->ns, whole_ns(work_ns));
        process->ns = MAX(process->ns, whole_ns(work_ns));
        most_ns = MAX(most_ns, process->ns);
    }
    row->mpi_ns = whole_ns(mpi_ns);
    uint64_t lasted_ns = row->wall_ns ?: row->last - row->first;
    row->work_ns = MAX(most_ns, MIN(all_ns, clock_between(row->mpi_ns, lasted_ns)));
}
