#include "profile/ranks/spread.h"

#include "profile/model/model.h"
#include "profile/ranks/work.h"

#include <stdlib.h>
#include <string.h>

void cell_rows_init(struct cell_rows *rows, size_t cell_count, size_t row_count)
{
    *rows = (struct cell_rows){.list_of_cell = memory_zeroed(cell_count * sizeof *rows->list_of_cell),
                               .row_count = row_count};
    cell_rows_add(rows, TABLE_NONE);
}

void cell_rows_done(struct cell_rows *rows)
{
    free(rows->list_of_cell);
    free(rows->lists);
}

void spread_add_rank(const struct ranks *ranks, const struct rank_row *rank, const struct cell_rows *rows,
                     enum spread_measure measure, double *sums)
{
    for (size_t i = 0; i < rank->thread_count; i++) {
        const struct cell_shares *list = &ranks->shares[rank->threads[i]];
        for (const struct cell_share *share = list->shares; share < list->shares + list->count; share++) {
            const struct cell_key *key = &ranks->period->cells[share->cell].key;
            if (measure == MEASURE_WORK && !work_includes(ranks, rank, share->cell))
                continue;
            double ns = measure == MEASURE_SAMPLED && !(key->flags & CELL_WAITS_FOR_RANKS)
                            ? share->weight_ns
                            : cell_share_ns(share);
            for (const uint32_t *row = rows->lists + rows->list_of_cell[share->cell]; *row != TABLE_NONE;
                 row++)
                sums[*row] += ns;
        }
    }
}

/* Until `finish`, the mean holds the sum. */
static void take_rank(struct spread *spread, uint64_t ns)
{
    spread->min_ns = spread->is_known ? MIN(spread->min_ns, ns) : ns;
    spread->max_ns = MAX(spread->max_ns, ns);
    spread->mean_ns += ns;
    spread->is_known = true;
}

static struct spread *finish(struct spread *spreads, size_t count, const struct ranks *ranks)
{
    for (size_t i = 0; i < count; i++) {
        spreads[i].mean_ns /= MAX(ranks->peer_count, 1);
        /* Workers have no part in what only the process that started them does. */
        spreads[i].is_known &= spreads[i].max_ns || ranks->rows->kind != RANK_OF_WORKER;
    }
    return spreads;
}

struct spread *spreads_of_cells(const struct ranks *ranks, const struct cell_rows *rows,
                                enum spread_measure measure)
{
    size_t count = rows->row_count;
    struct spread *spreads = memory_zeroed(count * sizeof *spreads);
    AUTO_FREE double *sums = memory_zeroed(count * sizeof *sums);
    FOR_EACH_PEER (rank, ranks) {
        spread_add_rank(ranks, rank, rows, measure, memset(sums, 0, count * sizeof *sums));
        for (size_t i = 0; i < count; i++)
            take_rank(&spreads[i], whole_ns(sums[i]));
    }
    return finish(spreads, count, ranks);
}

struct spread *spreads_of_entries(const struct ranks *ranks, const struct model *model)
{
    size_t count = ranks->period->entry_count;
    struct spread *spreads = memory_zeroed(count * sizeof *spreads);
    /* An older recording has no shares, and neither have the last few seconds. */
    for (size_t i = 0; model->entry_shares.count && ranks->period->span == SPAN_WHOLE && i < count; i++) {
        const struct model_entry *entry = &ranks->period->entries[i];
        if (!entry->totals.calls && !entry->totals.total_ns)
            continue;
        FOR_EACH_PEER (rank, ranks) {
            int64_t ns = model_entry_share(model, entry->id, rank->pids, rank->pid_count).total_ns;
            take_rank(&spreads[i], (uint64_t)MAX(ns, 0));
        }
    }
    return finish(spreads, count, ranks);
}
