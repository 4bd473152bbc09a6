#include "profile/query/period.h"

#include "base/memory.h"
#include "profile/model/model.h"

#include <stdlib.h>
#include <string.h>

static void *copy_of(const void *bytes, size_t size)
{
    void *copy = memory_resize(NULL, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

static void *copy_rows(const struct table *table, size_t *count)
{
    *count = table->count;
    return copy_of(table->rows, table->count * table->row_size);
}

static void apply_change(struct period *period, const struct model *model, const struct change *change)
{
    struct model_entry *entry = change->kind >= CHANGE_CALLS ? &period->entries[change->row] : NULL;
    uint64_t amount = (uint64_t)change->amount;
    switch (change->kind) {
    case CHANGE_CELL:
        *APPEND(period->cells, period->cell_count) =
            (struct cell){((const struct cell *)table_row(&model->cells, change->row))->key,
                          .weight_ns = amount, .samples = change->detail};
        break;
    case CHANGE_DELAY:
        *APPEND(period->cells, period->cell_count) = (struct cell){
            ((const struct cell *)table_row(&model->cells, change->row))->key, .delay_ns = amount};
        break;
    case CHANGE_THREAD:
        period->threads[change->row].cpu_ns += amount;
        break;
    case CHANGE_PROCESS:
        period->process_calls[change->row] += change->amount;
        break;
    case CHANGE_CALLS:
        entry->totals.calls += change->amount;
        break;
    case CHANGE_ERRORS:
        entry->totals.errors += change->amount;
        break;
    case CHANGE_TOTAL:
        entry->totals.total_ns += change->amount;
        break;
    case CHANGE_SELF:
        entry->totals.self_ns += change->amount;
        break;
    case CHANGE_BUCKET:
        entry->buckets[change->detail] += amount;
        break;
    case CHANGE_SLOW_CALL:
        model_entry_add_call(entry, (struct finished_call){change->detail, amount});
        break;
    }
}

static void replay_history(struct period *period, const struct model *model)
{
    for (size_t i = 0; i < period->entry_count; i++)
        model_entry_clear(&period->entries[i]);
    for (size_t i = 0; i < period->thread_count; i++)
        model_thread_clear(&period->threads[i]);
    for (size_t i = 0; i < model->history.count; i++)
        if (model->history.changes[i].time + HISTORY_SPAN >= period->end)
            apply_change(period, model, &model->history.changes[i]);
}

/* The exact shortest and longest times are of the whole run, so a part of it gets them from its histogram. */
static void narrow_extremes(struct model_entry *entry)
{
    uint64_t lowest = 0, highest = 0;
    for (unsigned bucket = 0; entry->buckets && bucket < LATENCY_BUCKETS; bucket++) {
        if (entry->buckets[bucket]) {
            highest = MAX(entry->totals.min_ns, MIN(latency_bucket_middle(bucket), entry->totals.max_ns));
            lowest = lowest ?: highest;
        }
    }
    if (entry->slowest_count && latency_bucket(entry->slowest->duration_ns) == latency_bucket(highest))
        highest = entry->slowest->duration_ns;
    entry->totals.min_ns = MIN(lowest, highest);
    entry->totals.max_ns = highest;
}

static void measure_rates(struct period *period, const struct model *model)
{
    bool lately = model->history.is_kept && !model->ended;
    uint64_t span = lately ? MIN(period->wall_ns, HISTORY_SPAN) : period->wall_ns;
    uint64_t *calls = period->calls_per_ks = memory_zeroed(period->entry_count * sizeof *calls);
    for (size_t i = 0; lately && i < model->history.count; i++) {
        const struct change *change = &model->history.changes[i];
        if (change->kind == CHANGE_CALLS && change->time + HISTORY_SPAN >= period->end)
            calls[change->row] += (uint64_t)change->amount;
    }
    for (size_t i = 0; i < period->entry_count; i++) {
        double count = lately ? (double)calls[i] : (double)MAX(period->entries[i].totals.calls, 0);
        calls[i] = span ? (uint64_t)MIN(1000 * count / clock_seconds(span), 1e18) : 0;
    }
}

static uint64_t lag_of_running_tasks(const struct model *model)
{
    uint64_t latest = 0, earliest = UINT64_MAX;
    for (const struct task *task = model->tasks; task < model->tasks + model->task_count; task++) {
        uint64_t end = task->started_at + task->wall_ns;
        latest = MAX(latest, end);
        earliest = task_state(task) == TASK_RUNNING ? MIN(earliest, end) : earliest;
    }
    return clock_between(earliest, latest);
}

void period_init(struct period *period, const struct model *model, enum span span)
{
    *period = (struct period){.span = span, .end = model->latest};
    period->wall_ns = model->started ? clock_between(MAX(model->started, model->reset_at), model->latest) : 0;
    period->trend_end = clock_between(lag_of_running_tasks(model), model->latest);
    period->threads = copy_rows(&model->threads, &period->thread_count);
    period->entries = copy_rows(&model->entries, &period->entry_count);
    for (struct model_entry *entry = period->entries; entry < period->entries + period->entry_count; entry++)
        entry->buckets =
            entry->buckets ? copy_of(entry->buckets, LATENCY_BUCKETS * sizeof *entry->buckets) : NULL;
    period->gpu_sums = copy_rows(&model->gpu.sums, &period->gpu_sum_count);
    period->heap_sum_count = model->heap.count;
    period->heap_sums = copy_of(model->heap.sums, model->heap.count * sizeof *model->heap.sums);
    period->process_count = model->processes.count;
    period->process_calls = memory_zeroed(period->process_count * sizeof *period->process_calls);

    if (span == SPAN_RECENT) {
        period->wall_ns = MIN(period->wall_ns, HISTORY_SPAN);
        replay_history(period, model);
    } else {
        period->cells = copy_rows(&model->cells, &period->cell_count);
        for (size_t i = 0; i < period->process_count; i++)
            period->process_calls[i] = ((const struct model_process *)table_row(&model->processes, i))->calls;
    }
    for (size_t i = 0; (span == SPAN_RECENT || model->reset_at) && i < period->entry_count; i++)
        narrow_extremes(&period->entries[i]);
    measure_rates(period, model);
}

static void narrow_cells(struct period *period, const struct model *model, const bool *is_kept)
{
    AUTO_FREE struct cell *all = period->cells;
    size_t all_count = period->cell_count;
    period->cells = NULL;
    period->cell_count = 0;
    for (size_t i = 0; !model->pooled && i < all_count; i++)
        if (is_kept[all[i].key.thread])
            *APPEND(period->cells, period->cell_count) = all[i];
    for (uint32_t thread = 0; model->pooled && thread < period->thread_count; thread++) {
        for (size_t i = 0; is_kept[thread] && i < model->pooled[thread].count; i++) {
            const struct cell_share *share = &model->pooled[thread].shares[i];
            struct cell *cell = APPEND(period->cells, period->cell_count);
            *cell = all[share->cell];
            cell->key.thread = thread;
            cell->samples =
                whole_ns((double)cell->samples * share->weight_ns / (double)MAX(cell->weight_ns, 1) + 0.5);
            cell->weight_ns = (uint64_t)share->weight_ns;
            cell->delay_ns = (uint64_t)share->delay_ns;
        }
    }
}

static bool is_among(int32_t pid, const int32_t *pids, size_t count)
{
    while (count && pids[count - 1] != pid)
        count--;
    return count;
}

void period_narrow(struct period *period, const struct model *model, const int32_t *pids, size_t count)
{
    period->is_narrowed = true;
    period->gpu_sum_count = period->heap_sum_count = 0;
    AUTO_FREE bool *is_kept = memory_zeroed(period->thread_count);
    for (size_t i = 0; i < period->thread_count; i++) {
        is_kept[i] = is_among(period->threads[i].pid, pids, count);
        if (!is_kept[i])
            model_thread_clear(&period->threads[i]);
    }
    narrow_cells(period, model, is_kept);
    for (size_t i = 0; i < period->entry_count; i++) {
        struct model_entry *entry = &period->entries[i];
        struct entry_share share = model_entry_share(model, entry->id, pids, count);
        period->calls_per_ks[i] =
            whole_ns(1000 * (double)MAX(share.calls, 0) / clock_seconds(MAX(period->wall_ns, 1)));
        model_entry_clear(entry);
        memset(entry->trend_ns, 0, sizeof entry->trend_ns);
        entry->totals = (struct event_totals){.calls = share.calls,
                                              .errors = share.errors,
                                              .total_ns = share.total_ns,
                                              .self_ns = share.self_ns};
    }
}

void period_done(struct period *period)
{
    for (size_t i = 0; i < period->entry_count; i++)
        free(period->entries[i].buckets);
    free(period->cells);
    free(period->entries);
    free(period->calls_per_ks);
    free(period->threads);
    free(period->gpu_sums);
    free(period->heap_sums);
    free(period->process_calls);
    *period = (struct period){0};
}
