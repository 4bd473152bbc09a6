/* These read and write files in full, with no short counts. A failure leaves its cause in errno. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

#define AUTO_CLOSE CLEANUP(file_close)

/* Closes `*fd` unless it is negative, and sets it to -1. Keeps errno. */
void file_close(int *fd);

bool file_write(int fd, const void *bytes, size_t size);
bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);
bool file_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* Opens a regular file for reading. It never blocks on a pipe or a device of that name. */
int file_open_regular(const char *path);

/* Returns the content with a NUL added, or NULL on failure. `size` may be NULL. */
char *file_read_whole(const char *path, size_t *size);

/* Creates an empty file in memory that only this user can open. */
int file_create_in_memory(const char *name);

/* Makes a copy in memory, which later changes to the original cannot reach. */
int file_snapshot(int fd);
