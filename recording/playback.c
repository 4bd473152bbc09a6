#include "recording/playback.h"

#include "base/memory.h"
#include "base/progress.h"
#include "profile/model/expand.h"
#include "recording/recording.h"

#include <stdlib.h>

struct playback {
    struct recording recording;
};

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

struct playback *playback_open(const char *path, const struct view_settings *view, struct error *error)
{
    struct playback *playback = memory_zeroed(sizeof *playback);
    if (recording_init(&playback->recording, path, view, error))
        expand_stacks(&playback->recording.model, path);
    else
        playback_close(&playback);
    return playback;
}

void playback_close(struct playback **playback)
{
    if (*playback)
        recording_done(&(*playback)->recording);
    free(*playback);
    *playback = NULL;
}

struct model *playback_model(struct playback *playback)
{
    return &playback->recording.model;
}
