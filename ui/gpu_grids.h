/* These are the columns of the GPU's lists, for the text report and the live view. */
#pragma once

#include "profile/query/gpu.h"
#include "ui/grid.h"

extern const struct grid_shape gpu_entry_grid;

struct gpu_section {
    const char *title;
    enum gpu_sum_kind kind;
    struct grid_shape shape;
};

enum {
    GPU_SECTIONS = 4
};

extern const struct gpu_section gpu_sections[GPU_SECTIONS];
