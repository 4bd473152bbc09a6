/* This prepares a comparison's rows for the text report and the live view. */
#pragma once

#include "base/text.h"
#include "profile/query/diff.h"
#include "ui/grid.h"

struct shown_change {
    struct diff_row row;
    const char *calls, *change, *per_call_change;
};

extern const struct grid_shape entry_change_grid, function_change_grid, gpu_change_grid, heap_change_grid;

extern const char diff_noise_legend[];

/* The caller frees the result. Its texts are kept in `strings`. */
struct shown_change *diff_show(const struct diff_row *rows, size_t count, struct string_pool *strings);
