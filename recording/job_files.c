#include "recording/job_files.h"

#include "base/memory.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct listing {
    struct job_files *job;
    struct string_pool real_paths;
};

void job_files_note(struct job_files *job, char *text)
{
    *APPEND(job->notes, job->note_count) = text;
}

/* Takes over the path. */
static void add_file(struct listing *listing, char *path, const char *real_path, size_t folder)
{
    struct job_files *job = listing->job;
    size_t known = listing->real_paths.strings.count;
    string_pool_add(&listing->real_paths, real_path);
    if (listing->real_paths.strings.count == known) {
        job_files_note(job, text_format("%s was given twice, and counts once.", path));
        free(path);
        return;
    }
    struct stat status = {0};
    stat(path, &status);
    const uint64_t version[] = {status.st_ino, (uint64_t)status.st_size, clock_from_timespec(status.st_mtim)};
    job->fingerprint += table_hash(version, sizeof version, table_hash(path, strlen(path), 0));
    *APPEND(job->files, job->count) = (struct job_file){.path = path, .folder = folder};
}

static bool add_folder(struct listing *listing, const char *path, const char *real_path, size_t number,
                       struct error *error)
{
    DIR *folder = opendir(path);
    if (!folder)
        return fail(error, "cannot read the folder %s: %s", path, strerror(errno));
    /* A folder that changes while it is read may list a name twice. */
    CLEANUP(string_pool_done) struct string_pool names;
    string_pool_init(&names);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        size_t known = names.strings.count;
        const char *name = string_pool_add(&names, entry->d_name);
        if (*name == '.' || !text_ends_with(name, ".mextop") || names.strings.count == known)
            continue;
        AUTO_FREE char *real_file = text_format("%s/%s", real_path, name);
        add_file(listing, text_format("%s%s%s", path, text_ends_with(path, "/") ? "" : "/", name), real_file,
                 number);
    }
    closedir(folder);
    return true;
}

bool job_files_init(struct job_files *job, char *const *paths, size_t count, struct error *error)
{
    *job = (struct job_files){0};
    struct listing listing = {.job = job};
    string_pool_init(&listing.real_paths);
    bool is_listed = true;
    for (size_t i = 0; is_listed && i < count; i++) {
        AUTO_FREE char *real_path = realpath(paths[i], NULL);
        struct stat status;
        if (!real_path || stat(real_path, &status) != 0)
            is_listed = fail(error, "cannot open %s: %s. Make a recording with mextop -o FILE.mextop",
                             paths[i], strerror(errno));
        else if (S_ISDIR(status.st_mode))
            is_listed = add_folder(&listing, paths[i], real_path, i + 1, error);
        else
            add_file(&listing, text_copy(paths[i]), real_path, 0);
    }
    string_pool_done(&listing.real_paths);
    return is_listed;
}

void job_files_done(struct job_files *job)
{
    FOR_EACH_JOB_FILE (file, job) {
        free(file->path);
        free(file->failure);
        free(file->tasks);
    }
    for (size_t i = 0; i < job->note_count; i++)
        free(job->notes[i]);
    free(job->files);
    free(job->notes);
    *job = (struct job_files){0};
}
