/* The recorder writes a model to a recording, and later writes what has changed. Each update is one
 * transaction, so the file is whole whenever mextop is killed. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct model;
struct recorder;

/* Writes a whole recording to an empty file that nobody else is using. If `model` is NULL, the recording is
 * empty and ready for recorder_open. */
bool recorder_create(const char *path, struct model *model, struct error *error);

struct recorder *recorder_open(const char *path);

/* This suits a file that is replaced whole at each update. To keep that small, it has no machine code of
 * libraries. */
struct recorder *recorder_open_in_memory(void);

/* Writes its last update to an empty file that nobody else is using. */
bool recorder_copy_to(struct recorder *recorder, const char *path, struct error *error);

/* While someone else is reading the file, an update may be put off to the next, unless it is the last. */
bool recorder_update(struct recorder *recorder, struct model *model, bool is_last, struct error *error);

void recorder_free(struct recorder *recorder);

/* Returns true if the recording's path now leads to another file, or to none. */
bool recorder_was_replaced(const struct recorder *recorder);
