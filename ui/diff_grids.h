/* This prepares a comparison's rows for the text report and the live view. */
#pragma once

#include "base/text.h"
#include "profile/query/diff.h"
#include "ui/grid.h"

struct shown_change {
    struct diff_row row;
    const char *calls, *cpu_change, *change, *per_call_change;
};

extern const struct grid_shape entry_change_grid, function_change_grid, gpu_change_grid, heap_change_grid,
    script_line_change_grid, script_function_change_grid;

extern const char diff_noise_legend[];

/* The caller frees the result. Its texts are kept in `strings`. */
struct shown_change *diff_show(const struct diff_row *rows, size_t count, struct string_pool *strings);

/* These warn of conditions that differ from an idle machine's, or return NULL. The caller frees the text. */
char *diff_word_shortage(const struct diff_row *entries, size_t count, const struct run_conditions *run,
                         int side, const char *name);
char *diff_word_speed(const struct diff_row *entries, size_t count, const char *name_of_after);
