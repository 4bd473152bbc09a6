/* A grid lays rows out in aligned columns. One description serves the live view and the text report. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum column_kind {
    COLUMN_TEXT,
    COLUMN_COUNT,
    COLUMN_DURATION,
    COLUMN_SIDE_DURATION, /* This is a part of another time. A few stray samples do not put it in use. */
    COLUMN_BYTES,
    COLUMN_SHARE,
    COLUMN_RATE,    /* The row counts in a thousand seconds, and the cell shows one second. */
    COLUMN_PICTURE, /* It is left blank for the live view to draw in. Its `offset` is its width. */
};

/* This says what a column shows. Several lists with the same kind of row may share it. */
struct column {
    const char *title;
    enum column_kind kind;
    size_t offset;       /* The row has a `const char *` or a uint64_t there. */
    bool only_if_in_use; /* It is hidden while no row has more than a trifle in it. */
    const char *help;    /* It is NULL unless the view's help explains the column. */
};

/* This puts a column in one list. */
struct placed_column {
    const struct column *column;
    int expendability; /* When room is short, the highest goes first. A column with 0 never goes. */
};

/* This defines a column that only one list has, and places it. */
#define COLUMN(title, kind, offset, expendability, only_if_in_use) \
    { \
        &(const struct column){title, kind, offset, only_if_in_use, NULL}, expendability \
    }

struct grid_shape {
    const struct placed_column *columns;
    size_t column_count;
    size_t row_size;
    size_t first_sort; /* This is a column's position, or AS_GIVEN. */
    /* Unless this is 0, rows have a bool there. Those where it is set come last, in the first order alone. */
    size_t is_outdated_offset;
};

#define AS_GIVEN SIZE_MAX

enum {
    MOST_COLUMNS = 20
};

struct grid {
    const struct grid_shape *shape;
    const void **rows;
    size_t count;
    uint64_t whole; /* Shares are taken of this. */
    size_t sort;
    int widest[MOST_COLUMNS]; /* This remembers the widest cell so far, so that columns hold still. */
    int widths[MOST_COLUMNS]; /* A hidden column has 0. */
    int gap;
    int shift; /* This many characters of each row's name are scrolled out to the left. */
};

static inline const struct column *grid_column(const struct grid *grid, size_t position)
{
    return grid->shape->columns[position].column;
}

void grid_init(struct grid *grid, const struct grid_shape *shape);
void grid_done(struct grid *grid);

/* Points into the rows that have `filter` in some text, and sorts them: numbers from the largest, text from
 * A. */
void grid_set_rows(struct grid *grid, const void *rows, size_t count, uint64_t whole, const char *filter);

bool grid_row_matches(const struct grid *grid, const void *row, const char *text);

/* Chooses the columns and their widths, for `count` rows from `first` on. */
void grid_fit(struct grid *grid, size_t first, size_t count, int columns);

/* Returns a row as a line that is safe for a terminal, or with NULL the titles. The caller frees it. */
char *grid_line(const struct grid *grid, const void *row);

/* Returns where a column starts in a line. */
int grid_position(const struct grid *grid, size_t column);
