#include "profile/ranks/ranks.h"

#include "base/memory.h"
#include "profile/model/model.h"
#include "profile/ranks/work.h"

#include <stdlib.h>
#include <string.h>

struct rank_key {
    const char *job;
    int32_t array_task, rank;
    uint32_t task; /* This tells apart those that have no number. */
    int32_t pid;   /* This tells workers apart. */
};

struct command_group {
    uint64_t command; /* This is the key. */
    uint64_t cpu_ns, count;
};

const char *rank_noun(enum rank_kind kind)
{
    return kind == RANK_OF_STEP ? "rank" : kind == RANK_OF_WORKER ? "worker" : "task";
}

static const char *keep_text(struct model *model, char *text)
{
    const char *kept = string_pool_add(&model->strings, text);
    free(text);
    return kept;
}

static char *describe_state(const struct task *task)
{
    if (task->is_unfinished)
        return text_copy(task_state(task) == TASK_RUNNING ? "running" : "stale");
    if (task->exit.signal)
        return text_format("killed by %s", text_of_signal(task->exit.signal).text);
    return task->exit.known ? text_format("exited %d", task->exit.code) : text_copy("detached");
}

static void add_task(struct model *model, struct rank_row *row, const struct task *task)
{
    bool is_first = !*row->state_text;
    if (is_first || task_state(task) < row->state) {
        row->state = task_state(task);
        row->state_text = keep_text(model, describe_state(task));
        row->age_ns = task_age(task);
    }
    row->path = is_first && task->is_alone_in_file ? task->path : NULL;
    row->wall_ns += task->wall_ns;
    row->first = row->first && row->first < task->started_at ? row->first : task->started_at;
    row->last = task->started_at ? MAX(row->last, task->started_at + task->wall_ns) : 0;
}

static struct rank_row new_row(struct model *model, const struct model_process *process, struct rank_key key)
{
    const struct placement *placement = &model->tasks[process->task].placement;
    const int64_t identity[] = {key.array_task, key.rank,
                                key.task == NONE && !key.pid ? 0 : process->real_pid};
    struct rank_row row = {
        .key = table_hash(
            identity, sizeof identity,
            table_hash(key.job, strlen(key.job), key.task == NONE ? 0 : model->tasks[key.task].started_at)),
        .kind = key.pid                     ? RANK_OF_WORKER
                : key.rank != NO_RANK       ? RANK_OF_STEP
                : key.array_task != NO_RANK ? RANK_OF_ARRAY
                                            : RANK_OF_TASK,
        .array_task = key.array_task,
        .rank = key.rank,
        .real_pid = process->real_pid,
        .machine = string_pool_add(&model->strings, placement->machine),
        .job = key.job,
        .state_text = ""};
    row.label =
        keep_text(model, row.kind >= RANK_OF_TASK    ? text_format("pid %d", row.real_pid)
                         : row.kind == RANK_OF_ARRAY ? text_format("task %d", key.array_task)
                         : key.array_task != NO_RANK ? text_format("%d of task %d", key.rank, key.array_task)
                                                     : text_format("%d", key.rank));
    return row;
}

static void add_process(struct ranks *ranks, struct model *model, struct table *keys,
                        const struct model_process *process, struct rank_key key)
{
    if (table_intern(keys, &key) == ranks->count)
        *APPEND(ranks->rows, ranks->count) = new_row(model, process, key);
    struct rank_row *row = &ranks->rows[table_find(keys, &key)];
    *APPEND(row->pids, row->pid_count) = process->pid;
    struct task task = model_task(model, process->task);
    if (process->pid == task.root || key.pid)
        row->command = command_pattern(process->arguments) + process->is_copy;
    if (process->pid == task.root && model->task_count > 1)
        add_task(model, row, &task);
}

/* A launcher such as mpirun has no rank itself, and is no part of the work. */
static void list_ranks(struct ranks *ranks, struct model *model, const int32_t *pids, size_t count)
{
    AUTO_FREE bool *has_ranks = memory_zeroed(model->task_count);
    for (size_t i = 0; i < count; i++)
        has_ranks[model_process(model, pids[i])->task] |= model_process(model, pids[i])->rank != NO_RANK;
    CLEANUP(table_done) struct table keys;
    table_init(&keys, sizeof(struct rank_key), sizeof(struct rank_key));
    for (size_t i = 0; i < count; i++) {
        const struct model_process *process = model_process(model, pids[i]);
        const struct placement *placement = &model->tasks[process->task].placement;
        bool has_number = process->rank != NO_RANK || placement->array_task != NO_RANK;
        if (process->rank != NO_RANK || !has_ranks[process->task])
            add_process(ranks, model, &keys, process,
                        (struct rank_key){string_pool_add(&model->strings, placement->job),
                                          placement->array_task, process->rank,
                                          has_number ? NONE : process->task, 0});
    }
}

static void list_workers(struct ranks *ranks, struct model *model, const int32_t *pids, size_t count)
{
    CLEANUP(table_done) struct table keys;
    table_init(&keys, sizeof(struct rank_key), sizeof(struct rank_key));
    for (size_t i = 0; i < count; i++) {
        const struct model_process *process = model_process(model, pids[i]);
        if (process->pid != model->root && (process->host || process->calls))
            add_process(ranks, model, &keys, process,
                        (struct rank_key){"", NO_RANK, NO_RANK, NONE, process->pid});
    }
}

static void add_active_time(struct rank_row *row, uint64_t first, uint64_t last)
{
    row->first = first && (!row->first || first < row->first) ? first : row->first;
    row->last = MAX(row->last, last);
}

static void add_threads(struct ranks *ranks, const struct model *model)
{
    const struct period *period = ranks->period;
    AUTO_FREE struct rank_row **of_process =
        memory_zeroed(model->processes.count * sizeof(struct rank_row *));
    for (struct rank_row *row = ranks->rows; row < ranks->rows + ranks->count; row++) {
        for (size_t i = 0; i < row->pid_count; i++) {
            uint32_t process = table_find(&model->processes, &row->pids[i]);
            of_process[process] = row;
            row->calls +=
                process < period->process_count ? (uint64_t)MAX(period->process_calls[process], 0) : 0;
        }
    }
    for (uint32_t i = 0; i < period->thread_count; i++) {
        const struct model_thread *thread = &period->threads[i];
        uint32_t process = table_find(&model->processes, &thread->pid);
        struct rank_row *row = process == TABLE_NONE ? NULL : of_process[process];
        if (!row)
            continue;
        *APPEND(row->threads, row->thread_count) = i;
        row->cpu_ns += thread->cpu_ns;
        if (!*row->state_text) {
            add_active_time(row, thread->first_in_call, thread->last_in_call);
            add_active_time(row, thread->first_in_script, thread->last_in_script);
        }
    }
}

/* Those that have no numbers are alike if they run one command. Returns the command with most CPU time, or 0.
 */
static uint64_t main_command(const struct ranks *ranks)
{
    CLEANUP(table_done) struct table groups;
    table_init(&groups, sizeof(uint64_t), sizeof(struct command_group));
    struct command_group best = {0};
    for (const struct rank_row *row = ranks->rows; row < ranks->rows + ranks->count; row++) {
        struct command_group *group = table_intern_row(&groups, &row->command);
        group->cpu_ns += row->cpu_ns;
        best = ++group->count > 1 && group->cpu_ns >= best.cpu_ns ? *group : best;
    }
    return best.command;
}

static void choose_peers(struct ranks *ranks)
{
    size_t numbered = 0;
    bool has_several_jobs = false;
    for (const struct rank_row *row = ranks->rows; row < ranks->rows + ranks->count; row++) {
        numbered += row->kind <= RANK_OF_ARRAY;
        has_several_jobs |= row->job != ranks->rows->job;
    }
    uint64_t command = numbered > 1 ? 0 : main_command(ranks);
    const struct rank_row *first = NULL;
    ranks->peers_are_alike = numbered > 1 || command;
    for (struct rank_row *row = ranks->rows; row < ranks->rows + ranks->count; row++) {
        row->is_peer = numbered > 1 ? row->kind <= RANK_OF_ARRAY
                       : command    ? row->command == command
                                    : row->kind != RANK_OF_WORKER;
        if (!row->is_peer)
            continue;
        first = first ?: row;
        ranks->peer_count++;
        ranks->peers_are_alike &=
            row->kind == first->kind && (row->kind == RANK_OF_STEP || row->job == first->job);
    }
    for (struct rank_row *row = ranks->rows; !has_several_jobs && row < ranks->rows + ranks->count; row++)
        row->job = "";
}

static int compare_rows(const void *a, const void *b)
{
    const struct rank_row *left = a, *right = b;
    return COMPARE(left->kind, right->kind) ?: strverscmp(left->job, right->job) ?: COMPARE(left->array_task, right->array_task) ?: COMPARE(left->rank, right->rank) ?: strverscmp(left->machine, right->machine) ?: COMPARE(left->real_pid, right->real_pid) ?: COMPARE(left->key, right->key);
}

/* A script may also start the interpreter several times as a tool, as R does to compile code. */
static bool are_workers(const struct ranks *ranks)
{
    FOR_EACH_PEER (row, ranks) {
        if (row->calls)
            return true;
        FOR_EACH_PEER (other, ranks)
            if (other != row && row->first <= other->first && other->first < row->last)
                return true;
    }
    return false;
}

void ranks_init(struct ranks *ranks, struct model *model, const struct period *period, const int32_t *pids,
                size_t count)
{
    *ranks = (struct ranks){.period = period};
    if (period->is_narrowed || count < 2)
        return;
    list_ranks(ranks, model, pids, count);
    if (ranks->count < 2 && model->task_count == 1) {
        ranks_done(ranks);
        list_workers(ranks, model, pids, count);
    }
    add_threads(ranks, model);
    memory_sort(ranks->rows, ranks->count, sizeof *ranks->rows, compare_rows);
    choose_peers(ranks);
    if (model->task_count == 1 &&
        (ranks->peer_count < 2 || (ranks->rows->kind == RANK_OF_WORKER && !are_workers(ranks)))) {
        ranks_done(ranks);
        return;
    }
    ranks->peer_count = ranks->peer_count < 2 ? 0 : ranks->peer_count;
    ranks->share_count = period->thread_count;
    ranks->owns_shares = !model->pooled;
    ranks->shares = model->pooled ?: cell_shares_of(period->cells, period->cell_count, period->thread_count);
    ranks->is_idle = work_find_idle_cells(model, period);
    for (size_t i = 0; i < ranks->count; i++)
        work_measure(ranks, &ranks->rows[i]);
}

void ranks_done(struct ranks *ranks)
{
    for (size_t i = 0; i < ranks->count; i++) {
        free(ranks->rows[i].pids);
        free(ranks->rows[i].threads);
    }
    free(ranks->rows);
    free(ranks->is_idle);
    if (ranks->owns_shares)
        cell_shares_free(ranks->shares, ranks->share_count);
    *ranks = (struct ranks){.period = ranks->period};
}
