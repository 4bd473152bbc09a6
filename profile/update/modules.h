/* This takes a module into the model, and weighs the evidence that it is the user's own. */
#pragma once

#include "profile/model/model.h"

/* The strings must be pooled. This takes over `fd`. */
void modules_apply(struct model *model, const struct event *event, const char *path, const char *build_id,
                   int fd);

/* The run has turned out to have something to watch. */
void modules_note_watched(struct model *model);
