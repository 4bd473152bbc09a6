#include "ui/grid.h"

#include "base/memory.h"
#include "ui/wording.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    GAP = 2,
    READABLE_TEXT = 15, /* a column goes before text is cut shorter than this */
    NUMBER_WIDTH = 7,   /* at least, so that columns hold still while values change */
};

static uint64_t number_in(const void *row, const struct column *column)
{
    return *(const uint64_t *)((const char *)row + column->offset);
}

static const char *text_in(const void *row, const struct column *column)
{
    return *(const char *const *)((const char *)row + column->offset) ?: "";
}

static int compare_rows(const void *a, const void *b, void *context)
{
    const void *left = *(const void *const *)a, *right = *(const void *const *)b;
    const struct column *column = context;
    int order = column->kind == COLUMN_TEXT ? strverscmp(text_in(left, column), text_in(right, column))
                                            : COMPARE(number_in(right, column), number_in(left, column));
    return order ?: COMPARE(left, right);
}

void grid_init(struct grid *grid, const struct grid_shape *shape, const void *rows, size_t count,
               uint64_t whole, size_t sort)
{
    *grid = (struct grid){shape, memory_zeroed(count * sizeof *grid->rows), count, whole, sort, {0}};
    for (size_t i = 0; i < count; i++)
        grid->rows[i] = (const char *)rows + i * shape->row_size;
    qsort_r(grid->rows, count, sizeof *grid->rows, compare_rows, (void *)&shape->columns[sort]);
}

void grid_done(struct grid *grid)
{
    free(grid->rows);
    *grid = (struct grid){0};
}

static char *cell_text(const struct grid *grid, const void *row, const struct column *column, int most,
                       int *width)
{
    if (!row || column->kind == COLUMN_TEXT)
        return text_for_terminal(row ? text_in(row, column) : column->title, most, width);
    uint64_t number = number_in(row, column);
    struct short_text text = !number                           ? (struct short_text){"-"}
                             : column->kind == COLUMN_COUNT    ? word_count(number)
                             : column->kind == COLUMN_DURATION ? word_duration(number)
                                                               : word_share(number, grid->whole);
    return text_for_terminal(text.text, most, width);
}

static int natural_width(const struct grid *grid, size_t count, const struct column *column)
{
    bool is_text = column->kind == COLUMN_TEXT, in_use = !column->only_if_in_use;
    int widest = MAX((int)strlen(column->title), is_text || column->kind == COLUMN_COUNT ? 0 : NUMBER_WIDTH);
    for (size_t i = 0; i < MIN(count, grid->count); i++) {
        int width;
        free(cell_text(grid, grid->rows[i], column, SHRT_MAX, &width));
        widest = MAX(widest, width);
        uint64_t negligible = column->kind == COLUMN_DURATION ? grid->whole / 1000 : 0;
        in_use |= is_text ? width > 0 : number_in(grid->rows[i], column) > negligible;
    }
    return in_use ? widest : 0;
}

int grid_position(const struct grid *grid, size_t column)
{
    int position = 0;
    for (size_t i = 0; i < column; i++)
        position += grid->widths[i] ? grid->widths[i] + GAP : 0;
    return position;
}

/* A row's name gets twice the room of its other texts. */
static int capped_width(const struct grid *grid, size_t column, int longest_text)
{
    const struct column *shape = &grid->shape->columns[column];
    int most = shape->expendability ? longest_text : 2 * longest_text;
    return shape->kind == COLUMN_TEXT ? MIN(grid->widths[column], most) : grid->widths[column];
}

static int excess(const struct grid *grid, int columns, int longest_text)
{
    int total = -GAP - columns;
    for (size_t i = 0; i < grid->shape->column_count; i++)
        if (grid->widths[i])
            total += GAP + capped_width(grid, i, longest_text);
    return total;
}

static bool drop_a_column(struct grid *grid)
{
    const struct column *columns = grid->shape->columns;
    size_t chosen = 0;
    int highest = 0;
    for (size_t i = 0; i < grid->shape->column_count; i++) {
        if (grid->widths[i] && i != grid->sort && columns[i].expendability > highest) {
            highest = columns[i].expendability;
            chosen = i;
        }
    }
    if (highest)
        grid->widths[chosen] = 0;
    return highest;
}

void grid_fit(struct grid *grid, size_t count, int columns)
{
    const struct grid_shape *shape = grid->shape;
    for (size_t i = 0; i < shape->column_count; i++)
        grid->widths[i] = natural_width(grid, count, &shape->columns[i]);
    while (excess(grid, columns, READABLE_TEXT) > 0 && drop_a_column(grid)) {
    }
    int longest_text = columns;
    while (longest_text > 1 && excess(grid, columns, longest_text) > 0)
        longest_text--;
    for (size_t i = 0; i < shape->column_count; i++)
        grid->widths[i] = capped_width(grid, i, longest_text);
}

char *grid_line(const struct grid *grid, const void *row)
{
    char *line = text_copy("");
    int owed = 0; /* padding is written only before more text, so that no line ends in spaces */
    for (size_t i = 0; i < grid->shape->column_count; i++) {
        const struct column *column = &grid->shape->columns[i];
        if (!grid->widths[i])
            continue;
        int width;
        AUTO_FREE char *cell = cell_text(grid, row, column, grid->widths[i], &width);
        int padding = grid->widths[i] - width, before = column->kind == COLUMN_TEXT ? 0 : padding;
        if (width) {
            AUTO_FREE char *shorter = line;
            line = text_format("%s%*s%s", shorter, owed + before, "", cell);
            owed = 0;
        }
        owed += padding - before + GAP;
    }
    return line;
}
