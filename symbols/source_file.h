/* This reads each source file once and keeps its text, so that later edits do not shift the lines. */
#pragma once

#include "base/table.h"

#include <stdbool.h>

struct source_files {
    struct table files;
    char *const *folders; /* These are searched too. */
    size_t folder_count;
    bool searches_only_folders; /* The paths are from another time or machine, so only `folders` are searched.
                                 */
};

/* Files are told apart by the addresses of these strings, so pool them. */
struct source_key {
    const char *path, *module_path;
    const char *root; /* This is the root folder of the module's container, or "". */
    int64_t built;
    uint64_t module; /* This tells apart two builds that fall in one second. */
};

struct source_file {
    struct source_key key;
    bool searched;
    bool is_newer;  /* The file was newer than the build when it was read. */
    char *found_at; /* This is NULL if the file was not found. */
    char *text;     /* This is NULL if there is no text. */
    char **lines;   /* Their tabs are expanded, and they have no line endings. */
    size_t line_count;
};

void source_files_init(struct source_files *sources, char *const *folders, size_t folder_count);
void source_files_done(struct source_files *sources);

/* The result is valid until the next call, but its lines stay valid. */
struct source_file *source_files_get(struct source_files *sources, const struct source_key *key);

void source_file_set_text(struct source_file *file, const char *text, size_t size);

/* Returns the text with a newline after each line. The caller frees it. */
char *source_file_join_lines(const struct source_file *source);

/* Tells whether the file has been written since its module was built. */
bool source_file_has_changed(const struct source_file *file);

/* Returns one line with no indentation, or a note in parentheses that says why there is none. */
const char *source_file_line(const struct source_file *file, unsigned line);
