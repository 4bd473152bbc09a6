/* Writes a model to a recording, and later what has changed. Each update is one transaction, so the file is
 * whole whenever mextop is killed. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct model;
struct recorder;

/* A whole recording as the bytes of its file, to be freed. With no model, one that is ready for
 * recorder_open. */
void *recorder_serialize(struct model *model, size_t *size, struct error *error);

struct recorder *recorder_open(const char *path);

/* While someone else is reading the file, an update may be put off to the next, unless it is the last. */
bool recorder_update(struct recorder *recorder, struct model *model, bool is_last, struct error *error);

void recorder_free(struct recorder *recorder);

/* Whether another file, or none, now has its name. */
bool recorder_was_replaced(const struct recorder *recorder);
