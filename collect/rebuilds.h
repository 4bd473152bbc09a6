/* Notices a watched file that has been rebuilt while the host still has the old build loaded. */
#pragma once

#include "profile/model/model.h"

struct rebuilds {
    struct file_seen {
        uint64_t signature;
        uint64_t differs_since; /* from the loaded build, or 0 */
        bool was_unloaded;
    } * files; /* by the module's row */
    size_t count;
    uint64_t next_look;
};

/* Does nothing if it has looked lately, unless `is_last`. */
void rebuilds_look(struct rebuilds *rebuilds, struct model *model, bool is_last);
void rebuilds_done(struct rebuilds *rebuilds);
