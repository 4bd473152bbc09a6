#include "ui/grid.h"

#include "base/clock.h"
#include "base/memory.h"
#include "ui/wording.h"

#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    USUAL_GAP = 2,
    WIDE_SCREEN = 150,  /* From this width on, pictures are twice their size. */
    LONGEST_NAME = 72,  /* After a longer name, the other columns are too far to follow. */
    READABLE_TEXT = 15, /* A column goes before text is cut shorter than this. */
    NUMBER_WIDTH = 7,   /* Numbers get at least this, so that columns hold still while values change. */
};

#define FEW_SAMPLES (20 * MILLISECOND)

static uint64_t number_in(const void *row, const struct column *column)
{
    return *(const uint64_t *)((const char *)row + column->offset);
}

static bool is_duration(const struct column *column)
{
    return column->kind == COLUMN_DURATION || column->kind == COLUMN_SIDE_DURATION;
}

static const char *text_in(const void *row, const struct column *column)
{
    return *(const char *const *)((const char *)row + column->offset) ?: "";
}

static int compare_rows(const void *a, const void *b, void *context)
{
    const void *left = *(const void *const *)a, *right = *(const void *const *)b;
    const struct grid *grid = context;
    const struct column *column = grid_column(grid, grid->sort);
    size_t outdated = grid->sort == grid->shape->first_sort ? grid->shape->is_outdated_offset : 0;
    if (outdated && ((const bool *)left)[outdated] != ((const bool *)right)[outdated])
        return ((const bool *)left)[outdated] ? 1 : -1;
    int order = column->kind == COLUMN_TEXT ? strverscmp(text_in(left, column), text_in(right, column))
                                            : COMPARE(number_in(right, column), number_in(left, column));
    return order ?: COMPARE(left, right);
}

void grid_init(struct grid *grid, const struct grid_shape *shape)
{
    assert(shape->column_count <= MOST_COLUMNS);
    *grid = (struct grid){.shape = shape, .sort = shape->first_sort};
}

bool grid_row_matches(const struct grid *grid, const void *row, const char *text)
{
    for (size_t i = 0; i < grid->shape->column_count; i++)
        if (grid_column(grid, i)->kind == COLUMN_TEXT && strcasestr(text_in(row, grid_column(grid, i)), text))
            return true;
    return false;
}

static bool is_sorted(const struct grid *grid)
{
    for (size_t i = 1; i < grid->count; i++)
        if (compare_rows(&grid->rows[i - 1], &grid->rows[i], (void *)grid) > 0)
            return false;
    return true;
}

void grid_set_rows(struct grid *grid, const void *rows, size_t count, uint64_t whole, const char *filter)
{
    grid->rows = memory_resize(grid->rows, count * sizeof *grid->rows);
    grid->count = 0;
    grid->whole = whole;
    for (size_t i = 0; i < count; i++) {
        const void *row = (const char *)rows + i * grid->shape->row_size;
        if (!*filter || grid_row_matches(grid, row, filter))
            grid->rows[grid->count++] = row;
    }
    if (grid->sort != AS_GIVEN && !is_sorted(grid))
        qsort_r(grid->rows, grid->count, sizeof *grid->rows, compare_rows, grid);
}

void grid_done(struct grid *grid)
{
    free(grid->rows);
    *grid = (struct grid){0};
}

static const char *after_characters(const char *text, int count)
{
    for (; *text && (count > 0 || (*text & 0xc0) == 0x80); text++)
        count -= (*text & 0xc0) != 0x80;
    return text;
}

/* Shortens a place to "a_long_na..:31", since the line is the part that tells places apart. */
static char *keeping_line_number(const char *text, int most, int *width)
{
    const char *colon = strrchr(text, ':');
    int tail = colon && isdigit((unsigned char)colon[1]) ? (int)strlen(colon) : 0;
    if (!tail || tail + 4 > most || colon[strspn(colon, ":0123456789 #")])
        return text_for_terminal(text, most, width);
    AUTO_FREE char *file = text_format("%.*s", (int)(colon - text), text);
    AUTO_FREE char *fitted = text_for_terminal(file, most - tail, width);
    *width += tail;
    return text_format("%s%s", fitted, colon);
}

static char *cell_text(const struct grid *grid, const void *row, size_t position, int most, int *width)
{
    const struct column *column = grid_column(grid, position);
    if (!row || column->kind == COLUMN_PICTURE)
        return text_for_terminal(row ? "" : column->title, most, width);
    if (column->kind == COLUMN_TEXT)
        return grid->shape->columns[position].expendability
                   ? keeping_line_number(text_in(row, column), most, width)
                   : text_for_terminal(after_characters(text_in(row, column), grid->shift), most, width);
    uint64_t number = number_in(row, column);
    /* In a listing most lines have no time, and dashes would hide those that do. */
    struct short_text text =
        !number ? (grid->sort == AS_GIVEN ? (struct short_text){""} : (struct short_text){"-"})
        : column->kind == COLUMN_COUNT ? word_count(number)
        : is_duration(column)          ? word_duration(number)
        : column->kind == COLUMN_BYTES ? text_of_bytes(number)
        : column->kind == COLUMN_RATE  ? word_rate(number)
                                       : word_share(number, grid->whole);
    return text_for_terminal(text.text, most, width);
}

static int natural_width(const struct grid *grid, size_t first, size_t count, size_t position)
{
    const struct column *column = grid_column(grid, position);
    bool is_text = column->kind == COLUMN_TEXT, in_use = !column->only_if_in_use;
    int least = is_duration(column) ? NUMBER_WIDTH : column->kind == COLUMN_SHARE ? NUMBER_WIDTH - 1 : 0;
    int widest = MAX((int)strlen(column->title), least);
    for (size_t i = first; i < MIN(first + count, grid->count); i++) {
        int width;
        free(cell_text(grid, grid->rows[i], position, SHRT_MAX, &width));
        widest = MAX(widest, width);
        uint64_t negligible = column->kind == COLUMN_SIDE_DURATION ? MAX(grid->whole / 100, FEW_SAMPLES)
                              : column->kind == COLUMN_DURATION    ? grid->whole / 200
                                                                   : 0;
        in_use |= is_text ? width > 0 : number_in(grid->rows[i], column) > negligible;
    }
    return in_use ? widest : 0;
}

int grid_position(const struct grid *grid, size_t column)
{
    int position = 0;
    for (size_t i = 0; i < column; i++)
        position += grid->widths[i] ? grid->widths[i] + grid->gap : 0;
    return position;
}

/* A row's name gets twice the room of its other texts. */
static int capped_width(const struct grid *grid, size_t column, int longest_text)
{
    int most = grid->shape->columns[column].expendability ? longest_text : 2 * longest_text;
    if (column + 1 < grid->shape->column_count && grid->sort != AS_GIVEN)
        most = MIN(most, LONGEST_NAME);
    return grid_column(grid, column)->kind == COLUMN_TEXT ? MIN(grid->widths[column], most)
                                                          : grid->widths[column];
}

static int excess(const struct grid *grid, int columns, int longest_text)
{
    int total = -grid->gap - columns;
    for (size_t i = 0; i < grid->shape->column_count; i++)
        if (grid->widths[i])
            total += grid->gap + capped_width(grid, i, longest_text);
    return total;
}

static bool drop_a_column(struct grid *grid)
{
    const struct placed_column *columns = grid->shape->columns;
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

void grid_fit(struct grid *grid, size_t first, size_t count, int columns)
{
    const struct grid_shape *shape = grid->shape;
    for (size_t i = 0; i < shape->column_count; i++) {
        const struct column *column = grid_column(grid, i);
        if (column->kind == COLUMN_PICTURE)
            grid->widths[i] = grid->widest[i] = (int)column->offset * (columns >= WIDE_SCREEN ? 2 : 1);
        else
            grid->widths[i] = natural_width(grid, first, count, i);
        grid->widths[i] = grid->widest[i] = MAX(grid->widest[i], grid->widths[i]);
    }
    grid->gap = USUAL_GAP;
    grid->gap -= excess(grid, columns, READABLE_TEXT) > 0;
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
    int owed = 0; /* Padding is written only before more text, so that no line ends in spaces. */
    for (size_t i = 0; i < grid->shape->column_count; i++) {
        const struct column *column = grid_column(grid, i);
        if (!grid->widths[i])
            continue;
        int width;
        AUTO_FREE char *cell = cell_text(grid, row, i, grid->widths[i], &width);
        int padding = grid->widths[i] - width,
            before = column->kind == COLUMN_TEXT || column->kind == COLUMN_PICTURE ? 0 : padding;
        if (width) {
            AUTO_FREE char *shorter = line;
            line = text_format("%s%*s%s", shorter, owed + before, "", cell);
            owed = 0;
        }
        owed += padding - (width ? before : 0) + grid->gap;
    }
    return line;
}
