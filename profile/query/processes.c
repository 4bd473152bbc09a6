#include "profile/query/processes.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/model/model.h"
#include "profile/ranks/job.h"

#define A_MOMENT (50 * MILLISECOND)

/* A thread's figures are held against the kernel's, so they count its spinning in MPI as CPU time. */
static void add_to_thread(struct thread_row *thread, uint32_t flags, uint64_t ns, bool is_in_scope)
{
    if (flags & SAMPLE_WAITING && !(flags & CELL_SPINS)) {
        thread->wait_ns += is_in_scope ? ns : 0;
        return;
    }
    thread->in_scope_ns += is_in_scope ? ns : 0;
    thread->seen_ns += flags & SAMPLE_UNSEEN && !(flags & SAMPLE_OVERHEAD) ? 0 : ns;
    thread->seen_in_kernel_ns += flags & SAMPLE_IN_KERNEL ? ns : 0;
    thread->seen_returning_ns += flags & SAMPLE_RETURNING ? ns : 0;
}

void profile_sum_threads(struct profile *profile, const struct model *model, const struct period *period,
                         const bool *is_in_scope)
{
    bool is_pooled = model->pooled && !period->is_narrowed;
    for (size_t i = 0; !is_pooled && i < period->cell_count; i++) {
        const struct cell *cell = &period->cells[i];
        add_to_thread(&profile->threads[cell->key.thread], cell->key.flags, cell->weight_ns, is_in_scope[i]);
    }
    for (size_t i = 0; is_pooled && i < period->thread_count; i++) {
        const struct cell_shares *list = &model->pooled[i];
        for (const struct cell_share *share = list->shares; share < list->shares + list->count; share++)
            add_to_thread(&profile->threads[i], period->cells[share->cell].key.flags,
                          (uint64_t)share->weight_ns, is_in_scope[share->cell]);
    }
}

static bool is_shown(const struct model *model, const struct period *period, const struct process_row *row)
{
    if (period->is_narrowed && !row->cpu_ns)
        return false;
    /* A host forks for a moment to start a daemon or a shell. */
    bool is_host = row->process.of_interest && (!row->process.is_copy || row->cpu_ns > A_MOMENT);
    return row->process.pid == model_task(model, row->process.task).root || is_host || row->calls ||
           row->in_scope_ns > (row->process.of_interest ? 0 : A_MOMENT) ||
           (!model->host && !model->has_watched);
}

static const char *short_command(struct model *model, const char *const *arguments)
{
    enum {
        MOST_ARGUMENTS = 12
    };
    AUTO_FREE char *command = text_copy(arguments && *arguments ? text_file_name(*arguments) : "");
    for (size_t i = 1; arguments && *arguments && arguments[i] && i < MOST_ARGUMENTS; i++) {
        AUTO_FREE char *shorter = command;
        command = text_format("%s %s", shorter, arguments[i]);
    }
    return string_pool_add(&model->strings, command);
}

static void describe(struct model *model, struct process_row *row)
{
    struct whereabouts where = query_whereabouts(model, row->process.pid);
    AUTO_FREE char *rank = where.rank == NO_RANK ? text_copy("") : text_format("%d", where.rank);
    row->command = short_command(model, row->process.arguments);
    row->real_pid = (uint64_t)where.real_pid;
    row->rank = string_pool_add(&model->strings, rank);
    row->machine = model->task_count > 1 ? where.machine : "";
}

static int compare_processes(const void *a, const void *b)
{
    const struct process_row *left = a, *right = b;
    return COMPARE(right->cpu_ns, left->cpu_ns) ?: COMPARE(left->key, right->key);
}

void profile_sum_processes(struct profile *profile, struct model *model, const struct period *period)
{
    AUTO_FREE struct process_row *all = memory_zeroed(model->processes.count * sizeof *all);
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct model_process *process = table_row(&model->processes, i);
        all[i] = (struct process_row){
            .key = (uint64_t)process->pid,
            .process = *process,
            .calls = (uint64_t)(i < period->process_count ? MAX(period->process_calls[i], 0) : 0)};
    }
    for (const struct thread_row *row = profile->threads; row < profile->threads + profile->thread_count;
         row++) {
        uint32_t number = table_find(&model->processes, &row->thread.pid);
        profile->queued_ns += row->in_scope_ns ? row->thread.queued_ns : 0;
        profile->paused_ns += row->in_scope_ns ? row->thread.paused_ns : 0;
        if (number != TABLE_NONE) {
            all[number].threads += !model->pooled || row->thread.tid != POOL_TID;
            all[number].cpu_ns += row->thread.cpu_ns;
            all[number].in_scope_ns += row->in_scope_ns;
        }
    }

    size_t kept = 0;
    for (const struct thread_row *row = profile->threads; row < profile->threads + profile->thread_count;
         row++) {
        uint32_t number = table_find(&model->processes, &row->thread.pid);
        if (number != TABLE_NONE && is_shown(model, period, &all[number]))
            profile->threads[kept++] = *row;
    }
    profile->thread_count = kept;
    AUTO_FREE int32_t *pids = NULL;
    size_t pid_count = 0;
    for (size_t i = 0; i < model->processes.count; i++) {
        if (is_shown(model, period, &all[i])) {
            describe(model, &all[i]);
            *APPEND(pids, pid_count) = all[i].process.pid;
            profile->kernel_cpu_ns += all[i].cpu_ns;
            *APPEND(profile->processes, profile->process_count) = all[i];
        }
    }
    memory_sort(profile->processes, profile->process_count, sizeof *profile->processes, compare_processes);
    ranks_init(&profile->ranks, model, period, pids, pid_count);
}
