/* This opens a recording for code that may only query its model. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct playback;

/* Returns NULL on failure. Source that the recording lacks is searched for under `source_folders`. */
struct playback *playback_open(const char *path, char **source_folders, size_t source_folder_count,
                               struct error *error);

/* Closes `*playback`, which may be NULL. It suits CLEANUP. */
void playback_close(struct playback **playback);

struct model *playback_model(struct playback *playback);
