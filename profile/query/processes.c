#include "profile/query/processes.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/model/model.h"

#define A_MOMENT (50 * MILLISECOND)

static bool is_shown(const struct model *model, const struct process_row *row)
{
    /* A host forks for a moment to start a daemon or a shell. */
    bool is_host = row->process.of_interest && (!row->process.is_copy || row->cpu_ns > A_MOMENT);
    return row->process.pid == model->root || is_host || row->calls ||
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
            all[number].threads++;
            all[number].cpu_ns += row->thread.cpu_ns;
            all[number].in_scope_ns += row->in_scope_ns;
        }
    }

    size_t kept = 0;
    for (const struct thread_row *row = profile->threads; row < profile->threads + profile->thread_count;
         row++) {
        uint32_t number = table_find(&model->processes, &row->thread.pid);
        if (number != TABLE_NONE && is_shown(model, &all[number]))
            profile->threads[kept++] = *row;
    }
    profile->thread_count = kept;
    for (size_t i = 0; i < model->processes.count; i++) {
        if (is_shown(model, &all[i])) {
            all[i].command = short_command(model, all[i].process.arguments);
            profile->kernel_cpu_ns += all[i].cpu_ns;
            *APPEND(profile->processes, profile->process_count) = all[i];
        }
    }
    memory_sort(profile->processes, profile->process_count, sizeof *profile->processes, compare_processes);
}
