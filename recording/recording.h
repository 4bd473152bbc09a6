/* A recording, read back into a model. Reading changes neither the file nor its folder. */
#pragma once

#include "base/error.h"
#include "profile/model/model.h"

struct recording {
    struct run_settings settings;
    struct model model;
};

/* Source that it lacks is looked for under `source_folders`. Call recording_done whatever it returns. */
bool recording_init(struct recording *recording, const char *path, char **source_folders,
                    size_t source_folder_count, struct error *error);
void recording_done(struct recording *recording);

/* The same with other steps than `upgrade_steps`, so that a test can play a later release. */
bool recording_init_with_steps(struct recording *recording, const char *path, char **source_folders,
                               size_t source_folder_count, const char *const *steps, struct error *error);
