#include "ui/tui/list.h"

#include "base/memory.h"
#include "base/table.h"

#include <curses.h>
#include <stdlib.h>

static uint64_t key_of(const void *row)
{
    return *(const uint64_t *)row;
}

static void restore_order(struct list *list, size_t old_count)
{
    struct grid *grid = &list->grid;
    CLEANUP(table_done) struct table ranks;
    table_init(&ranks, sizeof(uint64_t), sizeof(uint64_t));
    for (size_t i = 0; i < old_count; i++)
        table_intern(&ranks, &list->order[i]);
    AUTO_FREE const void **places = memory_zeroed((old_count + grid->count) * sizeof *places);
    for (size_t i = 0; i < grid->count; i++) {
        uint32_t rank = table_find(&ranks, grid->rows[i]);
        places[rank == TABLE_NONE || places[rank] ? old_count + i : rank] = grid->rows[i];
    }
    for (size_t i = 0, kept = 0; kept < grid->count; i++)
        if (places[i])
            grid->rows[kept++] = places[i];
}

void list_set_rows(struct list *list, const struct grid_shape *shape, const void *rows, size_t count,
                   uint64_t whole, const char *filter, bool hold)
{
    struct grid *grid = &list->grid;
    size_t old_count = grid->count, from_top = list->selected - MIN(list->top, list->selected);
    if (!grid->shape)
        grid_init(grid, shape);
    grid_set_rows(grid, rows, count, whole, filter);
    if (hold && grid->sort != AS_GIVEN)
        restore_order(list, old_count);

    list->order = memory_resize(list->order, grid->count * sizeof *list->order);
    for (size_t i = 0; i < grid->count; i++) {
        list->order[i] = key_of(grid->rows[i]);
        if (list->follows_key && list->order[i] == list->key)
            list->selected = i;
    }
    list->selected = grid->count ? MIN(list->selected, grid->count - 1) : 0;
    if (list->top)
        list->top = list->selected - MIN(from_top, list->selected);
}

void list_done(struct list *list)
{
    grid_done(&list->grid);
    free(list->order);
}

const void *list_selection(const struct list *list)
{
    return list->grid.count ? list->grid.rows[list->selected] : NULL;
}

void list_select(struct list *list, size_t index)
{
    if (index >= list->grid.count)
        return;
    list->selected = index;
    list->key = list->order[index];
    list->follows_key = true;
}

bool list_jump_to(struct list *list, uint64_t key)
{
    for (size_t i = 0; i < list->grid.count; i++) {
        if (list->order[i] == key) {
            list_select(list, i);
            list->wants_centring = true;
            return true;
        }
    }
    return false;
}

bool list_move(struct list *list, long rows)
{
    size_t before = list->selected;
    list_select(list, (size_t)MAX(0, MIN((long)before + rows, (long)list->grid.count - 1)));
    return list->selected != before;
}

void list_sort_by(struct list *list, size_t column)
{
    if (list->grid.sort == AS_GIVEN || grid_column(&list->grid, column)->kind == COLUMN_PICTURE)
        return;
    list->grid.sort = column;
    list->selected = list->top = 0;
    list->follows_key = false;
}

void list_sort_by_next_column(struct list *list)
{
    const struct grid *grid = &list->grid;
    size_t before = grid->sort, count = grid->shape->column_count;
    for (size_t step = 1; before != AS_GIVEN && step < count && grid->sort == before; step++)
        if (grid->widths[(before + step) % count])
            list_sort_by(list, (before + step) % count);
}

int list_height(const struct list *list)
{
    return list->grid.count ? (int)MIN(list->grid.count, 1000) + 1 : 0;
}

static void scroll_to_selection(struct list *list, size_t page)
{
    if (list->wants_centring)
        list->top = list->selected - MIN(list->selected, page / 2);
    list->wants_centring = false;
    list->top = MIN(list->top, MIN(list->selected, list->grid.count - MIN(page, list->grid.count)));
    list->top = list->selected >= list->top + page ? list->selected - page + 1 : list->top;
}

static void draw_row(const struct list *list, const void *row, int at, bool selected)
{
    const struct grid *grid = &list->grid;
    AUTO_FREE char *line = grid_line(grid, row);
    paint_row(at, selected ? ROLE_SELECTED : list->role_of ? list->role_of(list, row) : ROLE_PLAIN, line);
    for (size_t i = 0; i < grid->shape->column_count; i++) {
        struct spot spot = {at, grid_position(grid, i), grid->widths[i]};
        if (grid_column(grid, i)->kind == COLUMN_PICTURE && spot.width) {
            paint_role(at, spot.column, spot.width, ROLE_PLAIN);
            list->draw_picture(list, row, grid_column(grid, i), spot);
        }
    }
}

void list_draw(struct list *list, struct area area, bool focused)
{
    struct grid *grid = &list->grid;
    struct area heading = area_take_top(&area, area.height > 1);
    list->area = area;
    if (!area.height || !grid->shape)
        return;
    size_t page = (size_t)area.height;
    scroll_to_selection(list, page);
    grid_fit(grid, list->top, page, COLS);
    if (heading.height) {
        AUTO_FREE char *titles = grid_line(grid, NULL);
        paint_row(heading.top, ROLE_HEADING, titles);
        if (grid->sort != AS_GIVEN)
            paint_role(heading.top, grid_position(grid, grid->sort), grid->widths[grid->sort], ROLE_SORTED);
    }
    for (size_t i = list->top; i < MIN(grid->count, list->top + page); i++)
        draw_row(list, grid->rows[i], area.top + (int)(i - list->top), focused && i == list->selected);
}
