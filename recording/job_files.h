/* These are the recordings that the user has named, by themselves or by their folders. */
#pragma once

#include "base/error.h"
#include "profile/model/tasks.h"

struct job_file {
    char *path;
    size_t folder; /* The argument at this place plus 1 is its folder. A file that was named has 0. */
    char *failure; /* This says why it cannot be read, or is NULL. */
    bool is_left_out;

    /* These come from a first look into it. The tasks have no paths. */
    struct task *tasks;
    size_t task_count, cell_count;
    bool is_pooled, is_derived;
    uint64_t starts_at;
};

struct job_files {
    struct job_file *files;
    size_t count;
    uint64_t fingerprint; /* This changes whenever a file comes, goes or is updated. */
    char **notes;         /* These tell the user what was left out, or added together. */
    size_t note_count;
};

#define FOR_EACH_JOB_FILE(file, job) \
    for (struct job_file * (file) = (job)->files; (file) < (job)->files + (job)->count; (file)++)

static inline bool job_file_is_used(const struct job_file *file)
{
    return !file->failure && !file->is_left_out;
}

/* Lists the files, and opens none. Call job_files_done whatever it returns. */
bool job_files_init(struct job_files *job, char *const *paths, size_t count, struct error *error);
void job_files_done(struct job_files *job);

/* Takes over the text. */
void job_files_note(struct job_files *job, char *text);
