#include "recording/recorder_tasks.h"

static void write_task(struct database *database, size_t id, const struct task *task, bool finished)
{
    const struct placement *placement = &task->placement;
    RUN(database, "REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", NUMBER(id),
        TEXT(placement->job), TEXT(placement->machine), TEXT(placement->cpus),
        NUMBER_IF(placement->rank != NO_RANK, placement->rank),
        NUMBER_IF(placement->array_task != NO_RANK, placement->array_task),
        NUMBER_IF(placement->job_size, placement->job_size), NUMBER(task->root),
        NUMBER_IF(task->started_at, task->started_at), NUMBER(task->wall_ns), NUMBER(task->update_ns),
        NUMBER_IF(task->allowed_cpus, task->allowed_cpus), NUMBER(finished && !task->is_unfinished),
        NUMBER_IF(task->exit.known && !task->exit.signal, task->exit.code),
        NUMBER_IF(task->exit.signal, task->exit.signal), TEXT(text_file_name(task->path)));
}

void recorder_add_tasks(struct recorder *recorder, const struct model *model, bool finished)
{
    struct database *database = &recorder->database;
    for (size_t i = 0; i < model->task_count; i++) {
        struct task task = model_task(model, i);
        write_task(database, i, &task, finished);
    }
    for (size_t i = 0; i < model->entry_shares.count; i++) {
        const struct entry_share *share = table_row(&model->entry_shares, i);
        if (has_changed(&recorder->entry_shares, i, share, sizeof *share, 0))
            RUN(database, "REPLACE INTO entry_shares VALUES (?, ?, ?, ?, ?, ?)", NUMBER(share->pid),
                NUMBER(share->entry), NUMBER(share->calls), NUMBER(share->errors), NUMBER(share->total_ns),
                NUMBER(share->self_ns));
    }
    for (size_t i = 0; model->pooled && i < model->threads.count; i++)
        if (model->pooled[i].count)
            RUN(database, "REPLACE INTO sample_shares VALUES (?, ?)", NUMBER(i),
                BYTES(model->pooled[i].shares, model->pooled[i].count * sizeof(struct cell_share)));
}
