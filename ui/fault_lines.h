/* This lays a crash and the problems of --check out as one list of lines of code, for the live view and the
 * reports. Each fault has a first row that names it, and then rows for the other lines that it involves. */
#pragma once

#include "profile/query/profile_rows.h"
#include "ui/grid.h"

struct fault_line {
    uint64_t key;
    bool is_first, is_script;
    char *title, *story; /* The rows of one fault have the same. */
    char *what;          /* This is the kind of fault, or what the line has to do with it. */
    char *count;         /* It is "" but in a problem's first row. */
    const char *entry, *place, *label, *text;
    struct spot_row spot;
};

struct fault_lines {
    struct fault_line *rows;
    size_t count;
};

/* The crash gets at most `most_frames` rows for its stack. */
void fault_lines_init(struct fault_lines *lines, const struct profile *profile, size_t most_frames);
void fault_lines_done(struct fault_lines *lines);

extern const struct grid_shape fault_grid;
