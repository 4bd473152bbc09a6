#include "profile/model/tasks.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* A busy file server, and the reader's cache of it, delay an update by a few seconds. */
#define USUAL_DELAY (5 * SECOND)

uint64_t task_age(const struct task *task)
{
    return task->is_unfinished && task->started_at
               ? clock_between(task->started_at + task->wall_ns, clock_since_1970())
               : 0;
}

enum task_state task_state(const struct task *task)
{
    if (task->is_unfinished)
        return task->started_at && clock_between(task->started_at + task->wall_ns, task->seen_at) <
                                       3 * task->update_ns + USUAL_DELAY
                   ? TASK_RUNNING
                   : TASK_SILENT;
    return task->exit.code || task->exit.signal ? TASK_FAILED : TASK_DONE;
}

uint64_t command_pattern(const char *const *words)
{
    uint64_t hash = 0;
    for (; words && *words; words++)
        hash = strpbrk(*words, "0123456789") ? hash : table_hash(*words, strlen(*words), hash);
    return hash >> 1 | 2;
}

void entry_share_add(struct entry_share *sum, const struct entry_share *more)
{
    sum->calls = wrapping_sum(sum->calls, more->calls);
    sum->errors = wrapping_sum(sum->errors, more->errors);
    sum->total_ns = wrapping_sum(sum->total_ns, more->total_ns);
    sum->self_ns = wrapping_sum(sum->self_ns, more->self_ns);
}

struct cell_shares *cell_shares_of(const struct cell *cells, size_t count, size_t thread_count)
{
    struct cell_shares *lists = memory_zeroed(thread_count * sizeof *lists);
    for (uint32_t i = 0; i < count; i++) {
        struct cell_shares *list = &lists[cells[i].key.thread];
        *APPEND(list->shares, list->count) =
            (struct cell_share){i, (float)cells[i].weight_ns, (float)cells[i].delay_ns};
    }
    return lists;
}

void cell_shares_free(struct cell_shares *lists, size_t thread_count)
{
    for (size_t i = 0; lists && i < thread_count; i++)
        free(lists[i].shares);
    free(lists);
}
