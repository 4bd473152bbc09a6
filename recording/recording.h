/* This reads a recording back into a model. Reading changes neither the file nor its folder. */
#pragma once

#include "base/error.h"
#include "recording/reader.h"

struct recording {
    struct run_settings settings;
    struct model model;
    /* These describe its samples, even if those were not read. */
    size_t cell_count;
    bool is_pooled;
    bool is_derived; /* It was written from other recordings. */
};

/* Source that the recording lacks is searched for under the source folders of `view`. Call recording_done
 * even after a failure. */
bool recording_init(struct recording *recording, const char *path, const struct view_settings *view,
                    struct error *error);
void recording_done(struct recording *recording);

bool recording_init_for_merge(struct recording *recording, const char *path, struct reading reading,
                              struct error *error);

/* Works like recording_init, with `steps` for `upgrade_steps`, so that a test can act as a later release. */
bool recording_init_with_steps(struct recording *recording, const char *path,
                               const struct view_settings *view, const char *const *steps,
                               struct error *error);
