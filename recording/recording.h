/* A recording, read back into a model. */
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
