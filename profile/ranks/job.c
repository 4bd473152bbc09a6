#include "profile/ranks/job.h"

#include "base/memory.h"
#include "profile/model/model.h"

struct job_facts query_job(const struct model *model)
{
    struct job_facts job = {.task_count = model->task_count, .is_pooled = model->pooled};
    for (size_t i = 0; i < model->task_count; i++) {
        struct task task = model_task(model, i);
        enum task_state state = task_state(&task);
        job.in_state[state]++;
        job.greatest_age_ns = MAX(job.greatest_age_ns, state == TASK_RUNNING ? task_age(&task) : 0);
        job.has_ranks |= task.placement.rank != NO_RANK;
    }
    return job;
}

struct task query_task(const struct model *model, size_t index)
{
    return model_task(model, index);
}

struct whereabouts query_whereabouts(struct model *model, int32_t pid)
{
    const struct model_process *process = model_process(model, pid);
    if (!process)
        return (struct whereabouts){pid, NO_RANK, ""};
    const struct placement *placement = &model->tasks[process->task].placement;
    return (struct whereabouts){process->real_pid,
                                process->rank == NO_RANK ? placement->array_task : process->rank,
                                string_pool_add(&model->strings, placement->machine)};
}

char *query_describe_process(struct model *model, int32_t pid)
{
    struct whereabouts where = query_whereabouts(model, pid);
    if (where.rank != NO_RANK)
        return text_format("process %d, rank %d on %s", where.real_pid, where.rank, where.machine);
    return model->task_count > 1 && *where.machine
               ? text_format("process %d on %s", where.real_pid, where.machine)
               : text_format("process %d", where.real_pid);
}
