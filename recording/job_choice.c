#include "recording/job_choice.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMED = 10,
    MOST_RANKS = 1 << 22 /* A damaged recording may claim any number. */
};

struct named_job {
    char name[sizeof((struct placement *)NULL)->job]; /* This is the key. */
    size_t tasks;
    const struct job_file *first;
};

static int compare_files(const void *a, const void *b)
{
    const struct job_file *left = a, *right = b;
    return COMPARE(left->starts_at, right->starts_at) ?: strcmp(left->path, right->path);
}

static void jobs_init(struct table *jobs)
{
    table_init(jobs, offsetof(struct named_job, tasks), sizeof(struct named_job));
}

static void count_task(struct table *jobs, const struct job_file *file, const struct task *task)
{
    struct named_job *job = table_intern_row(jobs, task->placement.job);
    job->first = job->first ?: file;
    job->tasks++;
}

/* Reads like "slurm-12.0 (4 tasks), slurm-13.0 (4 tasks)". The caller frees it. */
static char *list_jobs(const struct table *jobs, size_t count)
{
    AUTO_FREE const char **names = NULL;
    CLEANUP(string_pool_done) struct string_pool pool;
    string_pool_init(&pool);
    for (size_t listed = 0; listed < count;) {
        const struct named_job *job = table_row(jobs, listed);
        AUTO_FREE char *name = text_format("%s (%zu task%s)", *job->name ? job->name : "no scheduler's",
                                           job->tasks, job->tasks == 1 ? "" : "s");
        *APPEND(names, listed) = string_pool_add(&pool, name);
    }
    return text_list(names, count);
}

/* A rerun into the same folder is the usual case, and its user wants to see the new run. */
static void keep_newest_job(struct job_files *job, size_t folder)
{
    CLEANUP(table_done) struct table jobs;
    jobs_init(&jobs);
    FOR_EACH_JOB_FILE (file, job)
        if (file->folder == folder && job_file_is_used(file) && task_has_rank(file->tasks))
            count_task(&jobs, file, file->tasks);
    if (jobs.count < 2)
        return;
    const struct named_job *newest = table_row(&jobs, jobs.count - 1), *before = newest - 1;
    FOR_EACH_JOB_FILE (file, job)
        file->is_left_out |= file->folder == folder && !file->failure && task_has_rank(file->tasks) &&
                             strcmp(file->tasks->placement.job, newest->name) != 0;
    AUTO_FREE char *path = text_folder(newest->first->path), *older = list_jobs(&jobs, jobs.count - 1);
    job_files_note(
        job, text_format("%s holds %zu jobs, and only the newest is shown, which is %s. Left out: %s. To see "
                         "another, name its files, as in %s/%s-*.",
                         path, jobs.count, newest->name, older, path, before->name));
}

static uint64_t identity_of(const struct task *task)
{
    return table_hash(task->placement.machine, strlen(task->placement.machine), task->started_at);
}

/* A merge that was saved beside its parts would count each of them twice. */
static void leave_out_repeats(struct job_files *job)
{
    CLEANUP(table_done) struct table seen;
    table_init(&seen, sizeof(uint64_t), sizeof(uint64_t));
    size_t copies = 0;
    const char *first_copy = NULL;
    for (int is_derived = false; is_derived <= true; is_derived++) {
        FOR_EACH_JOB_FILE (file, job) {
            if (!job_file_is_used(file) || file->is_derived != is_derived)
                continue;
            bool repeats = false;
            for (const struct task *task = file->tasks; task < file->tasks + file->task_count; task++)
                repeats |=
                    task->started_at && table_find(&seen, &(uint64_t){identity_of(task)}) != TABLE_NONE;
            file->is_left_out = repeats && is_derived;
            if (file->is_left_out)
                job_files_note(
                    job, text_format("%s is left out, since it was made from recordings that are here too.",
                                     file->path));
            else if (repeats && !copies++)
                first_copy = file->path;
            for (size_t i = 0; !file->is_left_out && i < file->task_count; i++)
                table_intern(&seen, &(uint64_t){identity_of(&file->tasks[i])});
        }
    }
    if (copies)
        job_files_note(
            job,
            text_format(
                "Some recordings are copies of others, and each copy is counted: %zu in all, such as %s.",
                copies, first_copy));
}

void job_choose_files(struct job_files *job)
{
    memory_sort(job->files, job->count, sizeof *job->files, compare_files);
    size_t last_folder = 0;
    FOR_EACH_JOB_FILE (file, job)
        last_folder = MAX(last_folder, file->folder);
    for (size_t folder = 1; folder <= last_folder; folder++)
        keep_newest_job(job, folder);
    leave_out_repeats(job);
}

static void name_damaged_files(struct job_files *job)
{
    size_t count = 0;
    AUTO_FREE char *rest = text_copy("");
    FOR_EACH_JOB_FILE (file, job) {
        if (file->failure && ++count <= MOST_NAMED) {
            job_files_note(job, text_format("Left out: %s.", file->failure));
        } else if (file->failure) {
            AUTO_FREE char *fewer = rest;
            rest = text_format("%s%s%s", fewer, *fewer ? ", " : "", file->path);
        }
    }
    if (*rest)
        job_files_note(job, text_format("These cannot be read either: %s.", rest));
}

struct numbered_task {
    int32_t array_task, rank; /* These are the key. */
    size_t count;
};

static void describe_ranks(struct job_files *job, const struct table *numbered, const struct placement *some)
{
    bool is_array = some->array_task != NO_RANK;
    AUTO_FREE int32_t *repeated = NULL, *missing = NULL;
    size_t repeated_count = 0, missing_count = 0;
    for (size_t i = 0; i < numbered->count; i++) {
        const struct numbered_task *task = table_row(numbered, i);
        if (task->count > 1)
            *APPEND(repeated, repeated_count) = is_array ? task->array_task : task->rank;
    }
    AUTO_FREE char *repeats = text_number_ranges(repeated, repeated_count);
    if (repeated_count)
        job_files_note(job, text_format("There are several recordings of %s %s, which are added together. "
                                        "They may come from different jobs.",
                                        is_array ? "array task" : "rank", repeats));
    bool is_one_named_file = job->count == 1 && !job->files->folder;
    if (numbered->count >= some->job_size || is_one_named_file)
        return;
    /* An array's indices may be any, so only the count is known. */
    for (int32_t rank = 0; !is_array && (uint32_t)rank < MIN(some->job_size, MOST_RANKS); rank++)
        if (table_find(numbered, (int32_t[]){NO_RANK, rank}) == TABLE_NONE)
            *APPEND(missing, missing_count) = rank;
    AUTO_FREE char *which = text_number_ranges(missing, missing_count);
    job_files_note(job, text_format("This is only %zu of the job's %u %s%s%s.", numbered->count,
                                    some->job_size, some->rank == NO_RANK ? "tasks" : "ranks",
                                    missing_count ? ". Missing: " : "", which));
}

static void describe_mixture(struct job_files *job)
{
    CLEANUP(table_done) struct table jobs, numbered;
    jobs_init(&jobs);
    table_init(&numbered, offsetof(struct numbered_task, count), sizeof(struct numbered_task));
    const struct placement *some = NULL;
    uint64_t ends_at = 0;
    size_t runs = 0;
    FOR_EACH_JOB_FILE (file, job) {
        runs += job_file_is_used(file) && file->starts_at >= ends_at;
        for (const struct task *task = file->tasks;
             job_file_is_used(file) && task < file->tasks + file->task_count; task++) {
            count_task(&jobs, file, task);
            ends_at = task->started_at ? MAX(ends_at, task->started_at + task->wall_ns) : ends_at;
            if (!task_has_rank(task))
                continue;
            some = &task->placement;
            ((struct numbered_task *)table_intern_row(&numbered, (int32_t[]){some->array_task, some->rank}))
                ->count++;
        }
    }
    AUTO_FREE char *names = list_jobs(&jobs, jobs.count);
    if (jobs.count > 1)
        job_files_note(job, text_format("The recordings come from %zu jobs, which are added together: %s.",
                                        jobs.count, names));
    else if (some)
        describe_ranks(job, &numbered, some);
    else if (runs > 1)
        job_files_note(
            job,
            text_format("The recordings come from %zu runs at different times, which are added together.",
                        runs));
}

void job_describe_choice(struct job_files *job)
{
    name_damaged_files(job);
    describe_mixture(job);
}
