/* These queries tell how a job's tasks stand, and where its processes ran. */
#pragma once

#include "profile/model/tasks.h"

struct model;

struct job_facts {
    size_t task_count, in_state[TASK_STATES];
    uint64_t greatest_age_ns; /* This is of the running tasks. */
    bool has_ranks, is_pooled;
};

struct whereabouts {
    int32_t real_pid;
    int32_t rank; /* In a job array this is the task's index. It is NO_RANK outside a parallel job. */
    const char *machine;
};

struct job_facts query_job(const struct model *model);
struct task query_task(const struct model *model, size_t index);
struct whereabouts query_whereabouts(struct model *model, int32_t pid);

/* Reads like "process 12", or "process 12, rank 3 on node7". The caller frees it. */
char *query_describe_process(struct model *model, int32_t pid);
