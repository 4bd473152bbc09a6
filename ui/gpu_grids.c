#include "ui/gpu_grids.h"

#include "base/memory.h"

#define ENTRY(field) offsetof(struct gpu_entry_row, field)
#define ROW(field) offsetof(struct gpu_row, field)

static const struct placed_column entry_columns[] = {
    COLUMN("ENTRY", COLUMN_TEXT, ENTRY(label), 0, false),
    COLUMN("ON GPU", COLUMN_DURATION, ENTRY(busy_ns), 0, false),
    COLUMN("BUSY", COLUMN_TEXT, ENTRY(busy_share), 1, false),
    COLUMN("KERNELS", COLUMN_DURATION, ENTRY(kernel_ns), 7, false),
    COLUMN("COPIES", COLUMN_DURATION, ENTRY(copy_ns), 7, false),
    COLUMN("API", COLUMN_DURATION, ENTRY(api_ns), 5, false),
    COLUMN("OUTLIVES", COLUMN_DURATION, ENTRY(outlived_ns), 8, true),
    COLUMN("1ST CALL", COLUMN_DURATION, ENTRY(first_wall_ns), 2, false),
    COLUMN("LATER", COLUMN_DURATION, ENTRY(later_wall_ns), 2, false),
    COLUMN("MEMORY HELD", COLUMN_TEXT, ENTRY(memory), 4, true),
};

const struct grid_shape gpu_entry_grid = {entry_columns, COUNT_OF(entry_columns),
                                          sizeof(struct gpu_entry_row), .first_sort = 1};

#define COLUMNS_FOR(name, count_title, detail_title) \
    { \
        COLUMN("TOTAL", COLUMN_DURATION, ROW(sum.ns), 0, false), \
            COLUMN(count_title, COLUMN_COUNT, ROW(sum.count), 0, false), \
            COLUMN("ERRORS", COLUMN_COUNT, ROW(sum.errors), 1, true), \
            COLUMN("MEAN", COLUMN_DURATION, ROW(mean_ns), 4, false), \
            COLUMN("1ST CALL", COLUMN_DURATION, ROW(first_call_ns), 5, false), \
            COLUMN(name, COLUMN_TEXT, ROW(label), 0, false), \
            COLUMN("ENTRY", COLUMN_TEXT, ROW(entry_label), 2, false), \
            COLUMN(detail_title, COLUMN_TEXT, ROW(detail), 0, true), \
    }

static const struct placed_column columns[GPU_SECTIONS][8] = {
    COLUMNS_FOR("KERNEL", "LAUNCHES", "GEOMETRY"), COLUMNS_FOR("COPY", "COUNT", "SIZE AND SPEED"),
    COLUMNS_FOR("API", "CALLS", ""), COLUMNS_FOR("OVERHEAD", "COUNT", "")};

#define SHAPE(section) \
    { \
        columns[section], COUNT_OF(*columns), sizeof(struct gpu_row), .first_sort = 0 \
    }

const struct gpu_section gpu_sections[GPU_SECTIONS] = {{"Kernels", SUM_KERNEL, SHAPE(0)},
                                                       {"Copies", SUM_COPY, SHAPE(1)},
                                                       {"API calls", SUM_API, SHAPE(2)},
                                                       {"Overheads", SUM_OVERHEAD, SHAPE(3)}};
