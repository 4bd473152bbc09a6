/* Rows of a profile as aligned columns: one description serves the live view and the text report. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum column_kind {
    COLUMN_TEXT,
    COLUMN_COUNT,
    COLUMN_DURATION,
    COLUMN_BYTES,
    COLUMN_SHARE,
    COLUMN_RATE,    /* in a thousand seconds, shown for one */
    COLUMN_PICTURE, /* left blank for the live view to draw in; its `offset` is its width */
};

struct column {
    const char *title;
    enum column_kind kind;
    size_t offset;       /* of a `const char *` or a uint64_t in the row */
    int expendability;   /* when room is short, the highest goes first; 0 never goes */
    bool only_if_in_use; /* hidden while no row has more than a trifle in it */
};

struct grid_shape {
    const struct column *columns;
    size_t column_count;
    size_t row_size;
    size_t first_sort; /* a column, or AS_GIVEN */
};

#define AS_GIVEN SIZE_MAX

extern const struct grid_shape entry_grid, function_grid, hot_line_grid, process_grid, heap_grid, caller_grid;

enum {
    MOST_COLUMNS = 14
};

struct grid {
    const struct grid_shape *shape;
    const void **rows;
    size_t count;
    uint64_t whole; /* of which shares are taken */
    size_t sort;
    int widest[MOST_COLUMNS]; /* of the cells fitted so far, so that columns hold still */
    int widths[MOST_COLUMNS]; /* 0 if hidden */
    int gap;
    int shift; /* characters that are scrolled out of the left of each row's name */
};

void grid_init(struct grid *grid, const struct grid_shape *shape);
void grid_done(struct grid *grid);

/* Points into the rows that have `filter` in some text, and sorts them: numbers from the largest, text from
 * A. */
void grid_set_rows(struct grid *grid, const void *rows, size_t count, uint64_t whole, const char *filter);

bool grid_row_matches(const struct grid *grid, const void *row, const char *text);

/* Chooses the columns and their widths, for `count` rows from `first` on. */
void grid_fit(struct grid *grid, size_t first, size_t count, int columns);

/* A line that is safe for a terminal, to be freed: a row, or with NULL the titles. */
char *grid_line(const struct grid *grid, const void *row);

/* Where a column starts in a line. */
int grid_position(const struct grid *grid, size_t column);
