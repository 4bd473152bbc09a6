/* The text of source files, read once and kept, so that later edits do not shift the lines. */
#pragma once

#include "base/table.h"

struct source_files {
    struct table files;
    char *const *folders; /* where else to look */
    size_t folder_count;
};

/* Files are told apart by the addresses of these strings, so pool them. */
struct source_key {
    const char *path, *module_path;
    const char *root; /* of the module's container, or "" */
    int64_t built;
};

void source_files_init(struct source_files *sources, char *const *folders, size_t folder_count);
void source_files_done(struct source_files *sources);

/* One line with no indentation or line ending, or a note in parentheses that says why there is none. */
const char *source_files_line(struct source_files *sources, const struct source_key *key, unsigned line);
