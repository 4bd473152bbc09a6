/* The text of source files, read once and kept, so that later edits do not shift the lines. */
#pragma once

#include "base/table.h"

#include <stdbool.h>

struct source_files {
    struct table files;
    char *const *folders; /* where else to look */
    size_t folder_count;
    bool is_closed; /* its paths are of another time or machine, so it looks only in `folders` */
};

/* Files are told apart by the addresses of these strings, so pool them. */
struct source_key {
    const char *path, *module_path;
    const char *root; /* of the module's container, or "" */
    int64_t built;
    uint64_t module; /* two builds may fall in one second */
};

struct source_file {
    struct source_key key;
    bool searched;
    bool is_newer;  /* than the build, when it was read */
    char *found_at; /* or NULL */
    char *text;     /* NULL if there is none */
    char **lines;   /* with tabs expanded and no line ending */
    size_t line_count;
};

void source_files_init(struct source_files *sources, char *const *folders, size_t folder_count);
void source_files_done(struct source_files *sources);

/* Valid until the next call; its lines last. */
struct source_file *source_files_get(struct source_files *sources, const struct source_key *key);

void source_file_set_text(struct source_file *file, const char *text, size_t size);

/* Whether the file has been written since its module was built. */
bool source_file_has_changed(const struct source_file *file);

/* One line with no indentation, or a note in parentheses that says why there is none. */
const char *source_file_line(const struct source_file *file, unsigned line);
