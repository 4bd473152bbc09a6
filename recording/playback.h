/* This opens recordings for code that may only query their model. Several, or a folder of them, are merged.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct playback;
struct view_settings;

/* Returns NULL on failure. What `paths` and `view` point to must outlive the playback. */
struct playback *playback_open(char *const *paths, size_t count, const struct view_settings *view,
                               struct error *error);

/* Opens one task of a job so that it can be followed. It shows no progress. */
struct playback *playback_open_task(const char *path, const struct view_settings *view, struct error *error);

/* Closes `*playback`, which may be NULL. It suits CLEANUP. */
void playback_close(struct playback **playback);

struct model *playback_model(struct playback *playback);

/* Returns one of the notes on which recordings were merged, or NULL after the last. The model has them too.
 */
const char *playback_note(const struct playback *playback, size_t index);

/* Tells whether the path is a folder in which no recording has appeared, or may become one. */
bool playback_is_empty_folder(const char *path);

/* A merge follows its files by reading them again on another thread. Call this often. It starts that when it
 * is due, and tells whether the result is ready. */
bool playback_has_news(struct playback *playback);

/* Puts the news into the model, whose ids stay. If the news is of another job, the model is replaced instead.
 * Then `on_new_model` is called before the old one is freed. */
void playback_take_news(struct playback *playback, void (*on_new_model)(void *context, struct model *),
                        void *context);
