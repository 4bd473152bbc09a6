#include "ui/cli/job_output.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "profile/query/run.h"
#include "recording/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHORTEST_INTERVAL (2 * SECOND)
#define LONGEST_INTERVAL (60 * SECOND)

/* All of a job's tasks together keep to these rates. */
enum {
    UPDATES_A_SECOND = 100,
    BYTES_A_SECOND = 100 << 20,
    /* A task that does not know its job's size takes it to grow by this many a second, up to the most. */
    GUESSED_GROWTH = 5,
    MOST_GUESSED = 1000,
    /* A file system that is slow to answer gets this many times as long a rest. */
    REST_FACTOR = 30,
    /* A task keeps between 1,000 and 10,000 single calls. */
    FEWEST_SHARERS = 10,
    MOST_SHARERS = 100,
};

/* Many tasks make the folder at once, so it is no failure that it exists. */
static bool make_folders(const char *path)
{
    AUTO_FREE char *above = text_folder(path);
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return true;
    return errno == ENOENT && strcmp(above, path) != 0 && make_folders(above) &&
           (mkdir(path, 0777) == 0 || errno == EEXIST);
}

/* The name begins with the job's, so that a shell's pattern can pick one job. */
static char *name_for(const struct placement *placement, uint64_t unique)
{
    AUTO_FREE char *task =
        placement->array_task == NO_RANK ? text_copy("") : text_format("task%d-", placement->array_task);
    AUTO_FREE char *rank =
        placement->rank == NO_RANK ? text_copy("") : text_format("rank%d-", placement->rank);
    return text_format("%s-%s%s%s-%010llx.mextop", *placement->job ? placement->job : "run", task, rank,
                       placement->machine, (unsigned long long)(unique >> 24));
}

/* The folder may be missing at first, and again if someone removes it during the job. */
static int open_draft(const struct job_output *output)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int fd = open(output->draft, flags, 0666);
    AUTO_FREE char *folder = text_folder(output->draft);
    return fd < 0 && errno == ENOENT && make_folders(folder) ? open(output->draft, flags, 0666) : fd;
}

static bool cannot_write(const char *path, const char *cause, struct error *error)
{
    return fail(error,
                "cannot write %s: %s. Give --job a folder where every task can write, with room to spare",
                path, cause);
}

bool job_output_init(struct job_output *output, const char *folder, const struct placement *placement,
                     struct error *error)
{
    /* Containers may give all tasks one host name and pid, but they start at different nanoseconds. */
    const uint64_t particulars[] = {clock_since_1970(), clock_now(), (uint64_t)getpid(), (uintptr_t)output};
    uint64_t unique = table_hash(particulars, sizeof particulars, 0);
    AUTO_FREE char *name = name_for(placement, unique);
    *output = (struct job_output){.path = text_format("%s/%s", folder, name),
                                  .draft = text_format("%s/.%s.new", folder, name),
                                  .job_size = placement->job_size,
                                  .began = clock_now(),
                                  .random = unique};
    AUTO_CLOSE int fd = open_draft(output);
    if (fd < 0)
        return cannot_write(folder, strerror(errno), error);
    file_close(&fd);
    unlink(output->draft);
    return true;
}

void job_output_done(struct job_output *output)
{
    recorder_free(output->recorder);
    free(output->path);
    free(output->draft);
}

size_t job_output_most_timed_calls(const struct job_output *output)
{
    return MOST_TIMED_CALLS / MIN(MAX(output->job_size, FEWEST_SHARERS), MOST_SHARERS);
}

void job_output_plan(struct job_output *output)
{
    uint64_t now = clock_now();
    double tasks = output->job_size ?: MIN(GUESSED_GROWTH * clock_seconds(now - output->began), MOST_GUESSED);
    double seconds = tasks * MAX(1.0 / UPDATES_A_SECOND, (double)output->size / BYTES_A_SECOND);
    uint64_t wanted =
        MAX((uint64_t)(MIN(seconds, clock_seconds(LONGEST_INTERVAL)) * SECOND), REST_FACTOR * output->took);
    output->interval = MIN(MAX(wanted, SHORTEST_INTERVAL), LONGEST_INTERVAL);
    /* Tasks that started together must not stay in step. */
    output->next_update = now + output->interval / 2 + random_around(&output->random, output->interval / 2);
}

/* With no model, the draft gets the recorder's last update. A full disk on NFS shows only in fsync, and a
 * node that fails after the rename must not leave an empty file. */
static bool replace_file(struct job_output *output, struct model *model, struct error *error)
{
    AUTO_CLOSE int fd = open_draft(output);
    struct error cause = {""};
    struct stat status = {0};
    bool is_written = fd >= 0 &&
                      (model ? recorder_create(output->draft, model, &cause)
                             : recorder_copy_to(output->recorder, output->draft, &cause)) &&
                      fsync(fd) == 0 && fstat(fd, &status) == 0;
    output->size = (uint64_t)status.st_size;
    if (is_written && rename(output->draft, output->path) == 0)
        return true;
    cannot_write(output->path, *cause.text ? cause.text : strerror(errno), error);
    unlink(output->draft);
    return false;
}

void job_output_update(struct job_output *output, struct model *model)
{
    struct error ignored;
    output->recorder = output->recorder ?: recorder_open_in_memory();
    if (!recorder_update(output->recorder, model, false, &ignored))
        return;
    uint64_t began = clock_now();
    replace_file(output, NULL, &ignored);
    output->took = clock_now() - began;
}

bool job_output_finish(struct job_output *output, struct model *model, struct error *error)
{
    return replace_file(output, model, error);
}
