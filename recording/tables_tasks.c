#include "recording/tables_tasks.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

void read_task(struct reader *reader)
{
    struct model *model = reader->model;
    expect_position(reader, number(reader), model->task_count);
    struct task *task = APPEND(model->tasks, model->task_count);
    struct placement *placement = &task->placement;
    snprintf(placement->job, sizeof placement->job, "%s", text(reader));
    snprintf(placement->machine, sizeof placement->machine, "%s", text(reader));
    snprintf(placement->cpus, sizeof placement->cpus, "%s", text(reader));
    placement->rank = rank_or_none(reader);
    placement->array_task = rank_or_none(reader);
    placement->job_size = (uint32_t)number(reader);
    task->root = (int32_t)number(reader);
    task->started_at = number(reader);
    task->seen_at = clock_since_1970();
    task->wall_ns = number(reader);
    task->update_ns = number(reader);
    task->allowed_cpus = (unsigned)number(reader);
    task->is_unfinished = !number(reader);
    task->exit = exit_status(reader);
    task->path = text(reader);
}

void read_entry_share(struct reader *reader)
{
    struct entry_share share = {.pid = (int32_t)number(reader)};
    const struct model_entry *row = entry(reader);
    int64_t *sums[] = {&share.calls, &share.errors, &share.total_ns, &share.self_ns};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        *sums[i] = signed_number(reader);
    share.entry = row ? row->id : 0;
    if (row)
        *(struct entry_share *)table_intern_row(&reader->model->entry_shares, &share) = share;
}

static bool is_a_time(float ns)
{
    return ns >= 0 && ns < (float)INT64_MAX;
}

void read_cell_shares(struct reader *reader)
{
    struct model *model = reader->model;
    uint32_t thread = number_below(reader, model->threads.count);
    const void *bytes = sqlite3_column_blob(reader->row, reader->column);
    size_t count = (size_t)sqlite3_column_bytes(reader->row, reader->column) / sizeof(struct cell_share);
    if (!reader->is_sound || !count)
        return;
    model->pooled = model->pooled ?: memory_zeroed(model->threads.count * sizeof *model->pooled);
    struct cell_shares *list = &model->pooled[thread];
    list->shares = memcpy(memory_resize(list->shares, count * sizeof *list->shares), bytes,
                          count * sizeof *list->shares);
    list->count = count;
    for (const struct cell_share *share = list->shares; share < list->shares + count; share++)
        reader->is_sound &=
            share->cell < model->cells.count && is_a_time(share->weight_ns) && is_a_time(share->delay_ns);
}
