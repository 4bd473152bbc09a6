#include "profile/model/frames.h"

#include <stdlib.h>

void frames_init(struct frames *frames)
{
    *frames = (struct frames){.first_root = NONE};
    table_init(&frames->frames, offsetof(struct frame, function), sizeof(struct frame));
    table_init(&frames->places, offsetof(struct place, owner), sizeof(struct place));
    table_init(&frames->files, offsetof(struct file_facts, shared_path), sizeof(struct file_facts));
    table_init(&frames->shared_files, offsetof(struct shared_thing, first_path), sizeof(struct shared_thing));
    table_init(&frames->shared_functions, offsetof(struct shared_thing, first_path),
               sizeof(struct shared_thing));
    table_init(&frames->paths, offsetof(struct path, first_callee), sizeof(struct path));
}

void frames_done(struct frames *frames)
{
    table_done(&frames->frames);
    table_done(&frames->places);
    table_done(&frames->paths);
    table_done(&frames->files);
    table_done(&frames->shared_files);
    table_done(&frames->shared_functions);
    free(frames->of_node);
    free(frames->functions);
}

void frames_forget(struct frames *frames)
{
    unsigned revision = frames->revision;
    frames_done(frames);
    frames_init(frames);
    frames->revision = revision + 1;
}
