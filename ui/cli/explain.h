/* This is `mextop explain`, which gives the functions and lines of a crash dump. */
#pragma once

#include <stddef.h>

/* A `path` of "-" is standard input. Returns the exit status. */
int explain_run(const char *path, char *const *source_folders, size_t source_folder_count);
