/* This keeps one task's recording in the folder of --job. Each update replaces the file whole, by a rename,
 * so that neither side needs a lock. */
#pragma once

#include "base/error.h"
#include "base/placement.h"

struct model;

struct job_output {
    char *path, *draft;
    uint32_t job_size;
    struct recorder *recorder;
    uint64_t began, random;
    uint64_t next_update; /* Its owner may bring this forward. */
    uint64_t interval;    /* This is the usual time between updates, as things stand. */
    uint64_t size, took;  /* These are of the last update. */
};

/* Makes the folder, and checks that it can be written. Call job_output_done whatever it returns. */
bool job_output_init(struct job_output *output, const char *folder, const struct placement *placement,
                     struct error *error);
void job_output_done(struct job_output *output);

/* The tasks share the room of one timeline, since all of it is written at each update. */
size_t job_output_most_timed_calls(const struct job_output *output);

/* Sets `interval` and `next_update`. Call it before each update, so that the recording can tell when the next
 * is due. */
void job_output_plan(struct job_output *output);

/* After a failure the file stays as it was, and the next update tries again. */
void job_output_update(struct job_output *output, struct model *model);

bool job_output_finish(struct job_output *output, struct model *model, struct error *error);
