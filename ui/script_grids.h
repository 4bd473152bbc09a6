/* These are the columns and words for a script's time, which the live view and the reports share. */
#pragma once

#include "profile/query/script.h"
#include "ui/grid.h"

extern const struct grid_shape script_line_grid, script_function_grid, script_listing_grid;
extern const struct column script_interpreter_column, script_extension_column, script_library_column,
    script_gc_column;

/* Gives text such as "interpreter 1.20 s, libraries 310 ms". The caller frees it. */
char *word_script_times(struct script_times times);
