/* This opens a recording for code that may only query its model. */
#pragma once

#include "base/error.h"

struct playback;
struct view_settings;

/* Returns NULL on failure. What `view` points to must outlive the playback. */
struct playback *playback_open(const char *path, const struct view_settings *view, struct error *error);

/* Closes `*playback`, which may be NULL. It suits CLEANUP. */
void playback_close(struct playback **playback);

struct model *playback_model(struct playback *playback);
