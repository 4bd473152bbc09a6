#include "recording/job_merge.h"

#include "base/memory.h"
#include "profile/merge/code.h"
#include "recording/in_order.h"
#include "recording/job_choice.h"
#include "recording/recording.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_ATTEMPTS = 3,
    WORK_OF_MERGING = 9 /* Merging a file takes about this many times as long as the first look into it. */
};

struct job_reading {
    struct job_files *job;
    struct merge_request request;
    struct merger *merger; /* It is NULL during the first look. */
    pthread_mutex_t lock;  /* It guards `merged_code`. */
    struct table merged_code;
};

static uint64_t key_of_code(const struct model_module *module, uint64_t address, const char *path)
{
    uint64_t build = merge_identity_of(module);
    return path ? table_hash(path, strlen(path), build) : table_hash(&address, sizeof address, build);
}

/* A script's text may differ between tasks, so it is always read. */
static bool is_merged(void *context, const struct model_module *module, uint64_t address, const char *path)
{
    struct job_reading *reading = context;
    uint64_t key = key_of_code(module, address, path);
    pthread_mutex_lock(&reading->lock);
    bool is_known = table_find(&reading->merged_code, &key) != TABLE_NONE;
    pthread_mutex_unlock(&reading->lock);
    return is_known && module->id != SCRIPT_MODULE;
}

static void note_as_merged(struct job_reading *reading, const struct model *model)
{
    pthread_mutex_lock(&reading->lock);
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct model_module *module = table_row(&model->modules, i);
        for (size_t j = 0; j < module->code_count; j++)
            table_intern(&reading->merged_code,
                         &(uint64_t){key_of_code(module, module->code[j]->range.start, NULL)});
    }
    for (size_t i = 0; i < model->sources.files.count; i++) {
        const struct source_key *key = table_row(&model->sources.files, i);
        table_intern(&reading->merged_code,
                     &(uint64_t){key_of_code(model_module(model, (uint32_t)key->module), 0, key->path)});
    }
    pthread_mutex_unlock(&reading->lock);
}

static ino_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* On NFS, a file that another machine replaces is gone at once, even for those who have it open. */
static void *read_recording(void *context, size_t index)
{
    struct job_reading *reading = context;
    struct job_file *file = &reading->job->files[index];
    if (!job_file_is_used(file))
        return NULL;
    struct recording *recording = memory_zeroed(sizeof *recording);
    struct error error;
    ino_t tried = 0;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && (!attempt || inode_of(file->path) != tried); attempt++) {
        tried = inode_of(file->path);
        if (recording_init_for_merge(
                recording, file->path,
                (struct reading){.only_tasks = !reading->merger, .is_known = is_merged, .context = reading},
                &error))
            return recording;
        recording_done(recording);
    }
    file->failure = text_copy(error.text);
    free(recording);
    return NULL;
}

static void keep_first_look(struct job_file *file, const struct recording *recording)
{
    file->cell_count = recording->cell_count;
    file->is_pooled = recording->is_pooled;
    file->is_derived = recording->is_derived;
    file->starts_at = UINT64_MAX;
    for (size_t i = 0; i < recording->model.task_count; i++) {
        struct task *task = APPEND(file->tasks, file->task_count);
        *task = recording->model.tasks[i];
        task->path = NULL;
        file->starts_at = MIN(file->starts_at, task->started_at);
    }
}

static bool is_called_off(const struct job_reading *reading)
{
    return reading->request.is_called_off && *reading->request.is_called_off;
}

static bool take_recording(void *context, size_t index, void *prepared)
{
    struct job_reading *reading = context;
    struct job_file *file = &reading->job->files[index];
    AUTO_FREE struct recording *recording = prepared;
    if (recording && !reading->merger) {
        keep_first_look(file, recording);
    } else if (recording && recording->model.pooled && !reading->merger->pools_cells) {
        file->failure = text_format("%s was replaced while it was read", file->path);
    } else if (recording) {
        merger_add(reading->merger, &recording->model);
        note_as_merged(reading, &recording->model);
    }
    if (recording)
        recording_done(recording);
    size_t count = reading->job->count;
    progress_step(reading->request.progress, reading->merger ? count + index * WORK_OF_MERGING : index,
                  count * (1 + WORK_OF_MERGING));
    return !is_called_off(reading);
}

static bool needs_pooling(const struct job_files *job, size_t most_cells)
{
    size_t cells = 0, files = 0;
    bool has_pooled = false;
    FOR_EACH_JOB_FILE (file, job) {
        cells += job_file_is_used(file) ? MIN(file->cell_count, UINT32_MAX) : 0;
        files += job_file_is_used(file);
        has_pooled |= job_file_is_used(file) && file->is_pooled;
    }
    return has_pooled || (files > 1 && cells > most_cells);
}

static bool explain_emptiness(const struct job_files *job, struct error *error)
{
    FOR_EACH_JOB_FILE (file, job)
        if (file->failure)
            return job->count == 1 ? fail(error, "%s", file->failure)
                                   : fail(error, "none of the %zu recordings can be read. For one, %s",
                                          job->count, file->failure);
    return fail(error, "the merge was called off");
}

struct merger *job_merge(struct job_files *job, struct merge_request request, struct error *error)
{
    struct job_reading reading = {.job = job, .request = request, .lock = PTHREAD_MUTEX_INITIALIZER};
    table_init(&reading.merged_code, sizeof(uint64_t), sizeof(uint64_t));
    const struct ordered_work work = {job->count, &reading, read_recording, take_recording};
    work_in_order(&work);
    struct merger *merger = reading.merger = memory_zeroed(sizeof *merger);
    if (!is_called_off(&reading))
        job_choose_files(job);
    merger_init(merger, request.view, needs_pooling(job, request.most_unpooled_cells));
    if (!is_called_off(&reading))
        work_in_order(&work);
    table_done(&reading.merged_code);
    if (!merger->model.task_count || is_called_off(&reading)) {
        explain_emptiness(job, error);
        job_merge_free(&merger);
        return NULL;
    }
    job_describe_choice(job);
    for (size_t i = job->note_count; i-- > 0;)
        merger_add_note(merger, job->notes[i]);
    merger_finish(merger);
    return merger;
}

void job_merge_free(struct merger **merger)
{
    if (*merger)
        merger_done(*merger);
    free(*merger);
    *merger = NULL;
}
