#include "recording/playback.h"

#include "base/memory.h"
#include "profile/model/expand.h"
#include "recording/job_merge.h"
#include "recording/recording.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Between two readings lies at least this, and twice as long as the last one took. */
#define LEAST_REST SECOND

struct playback {
    char *const *paths;
    size_t path_count;
    char *own_path;
    const struct view_settings *view;
    struct recording *single; /* It is NULL for a merge. */
    struct job_files job;
    struct merger *merger;

    /* The other thread has the fields below `is_reading` to itself until it sets `has_read`. */
    pthread_t thread;
    atomic_bool has_read, is_called_off;
    bool is_reading;
    uint64_t fingerprint, next_reading;
    uint64_t unchanged_at; /* The files were last seen to be those of the model then, counted from 1970. */
    struct merger *news;   /* It is NULL if nothing has changed. */
};

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool playback_is_empty_folder(const char *path)
{
    if (access(path, F_OK) != 0)
        return errno == ENOENT && !text_ends_with(path, ".mextop");
    CLEANUP(job_files_done) struct job_files job = {0};
    return job_files_init(&job, (char *const *)&path, 1, &(struct error){""}) && !job.count;
}

/* The first query would expand the stacks too, but could show no progress. */
static void expand_stacks(struct model *model, const char *path)
{
    CLEANUP(progress_done) struct progress progress = progress_begin("indexing", path);
    for (size_t i = 0; i < model->cells.count; i++) {
        const struct cell *cell = table_row(&model->cells, i);
        if (cell->key.entry)
            frames_of_stack(model, cell->key.stack);
        progress_step(&progress, i, model->cells.count);
    }
}

static void rest_after(struct playback *playback, uint64_t began)
{
    playback->next_reading = clock_now() + MAX(LEAST_REST, 2 * (clock_now() - began));
}

static bool merge(struct playback *playback, bool shows_progress, struct error *error)
{
    uint64_t began = clock_now();
    if (!job_files_init(&playback->job, playback->paths, playback->path_count, error))
        return false;
    if (!playback->job.count)
        return fail(error, "%s holds no recording. Make some with mextop --job %s -- COMMAND",
                    *playback->paths, *playback->paths);
    AUTO_FREE char *what = text_format("%zu recordings", playback->job.count);
    CLEANUP(progress_done)
    struct progress progress = shows_progress ? progress_begin("merging", what) : NO_PROGRESS;
    playback->fingerprint = playback->job.fingerprint;
    playback->merger = job_merge(
        &playback->job, (struct merge_request){playback->view, MOST_UNPOOLED_CELLS, &progress, NULL}, error);
    rest_after(playback, began);
    return playback->merger;
}

struct playback *playback_open(char *const *paths, size_t count, const struct view_settings *view,
                               struct error *error)
{
    struct playback *playback = memory_zeroed(sizeof *playback);
    *playback = (struct playback){.paths = paths, .path_count = count, .view = view};
    if (count == 1 && !is_folder(*paths))
        playback->single = memory_zeroed(sizeof *playback->single);
    if (playback->single ? recording_init(playback->single, *paths, view, error)
                         : merge(playback, true, error))
        expand_stacks(playback_model(playback), *paths);
    else
        playback_close(&playback);
    return playback;
}

struct playback *playback_open_task(const char *path, const struct view_settings *view, struct error *error)
{
    struct playback *playback = memory_zeroed(sizeof *playback);
    *playback = (struct playback){
        .paths = &playback->own_path, .path_count = 1, .own_path = text_copy(path), .view = view};
    if (!merge(playback, false, error))
        playback_close(&playback);
    return playback;
}

void playback_close(struct playback **closing)
{
    AUTO_FREE struct playback *playback = *closing;
    *closing = NULL;
    if (!playback)
        return;
    playback->is_called_off = true;
    if (playback->is_reading)
        pthread_join(playback->thread, NULL);
    if (playback->single)
        recording_done(playback->single);
    job_merge_free(&playback->news);
    job_merge_free(&playback->merger);
    job_files_done(&playback->job);
    free(playback->single);
    free(playback->own_path);
}

struct model *playback_model(struct playback *playback)
{
    return playback->single ? &playback->single->model : &playback->merger->model;
}

const char *playback_note(const struct playback *playback, size_t index)
{
    return index < playback->job.note_count ? playback->job.notes[index] : NULL;
}

/* After a failure the view keeps what it has, and the ages of the data tell the rest. */
static void *read_again(void *argument)
{
    struct playback *playback = argument;
    uint64_t began = clock_now();
    struct error ignored;
    CLEANUP(job_files_done) struct job_files job;
    uint64_t listed_at = clock_since_1970();
    if (job_files_init(&job, playback->paths, playback->path_count, &ignored) &&
        job.fingerprint != playback->fingerprint) {
        playback->fingerprint = job.fingerprint;
        playback->news = job_merge(&job,
                                   (struct merge_request){playback->view, MOST_UNPOOLED_CELLS, &NO_PROGRESS,
                                                          &playback->is_called_off},
                                   &ignored);
    }
    playback->unchanged_at = playback->news ? 0 : listed_at;
    rest_after(playback, began);
    playback->has_read = true;
    return NULL;
}

bool playback_has_news(struct playback *playback)
{
    if (playback->is_reading && playback->has_read) {
        pthread_join(playback->thread, NULL);
        playback->is_reading = false;
        playback->has_read = false;
        struct model *model = &playback->merger->model;
        for (struct task *task = model->tasks; task < model->tasks + model->task_count; task++)
            task->seen_at = MAX(task->seen_at, playback->unchanged_at);
    }
    if (playback->single || playback->is_reading)
        return false;
    if (playback->news)
        return true;
    if (clock_now() >= playback->next_reading)
        playback->is_reading = pthread_create(&playback->thread, NULL, read_again, playback) == 0;
    return false;
}

static bool is_same_job(const struct merger *one, const struct merger *other)
{
    const struct task *last = &one->model.tasks[one->model.task_count - 1];
    for (size_t i = 0; i < other->model.task_count; i++)
        if (other->model.tasks[i].started_at == last->started_at)
            return true;
    return false;
}

void playback_take_news(struct playback *playback, void (*on_new_model)(void *context, struct model *),
                        void *context)
{
    struct merger *shown = playback->merger, *news = playback->news;
    if (is_same_job(shown, news)) {
        merger_restart(shown, news->pools_cells);
        merger_add(shown, &news->model);
        merger_finish(shown);
    } else {
        playback->merger = news;
        playback->news = shown;
        on_new_model(context, &news->model);
    }
    job_merge_free(&playback->news);
}
