#include "ui/tui/list.h"

#include "base/memory.h"
#include "ui/tui/paint.h"

#include <curses.h>

static uint64_t key_of(const void *row)
{
    return *(const uint64_t *)row;
}

void list_set_rows(struct list *list, const struct grid_shape *shape, const void *rows, size_t count,
                   uint64_t whole)
{
    size_t sort = list->grid.shape == shape ? list->grid.sort : shape->first_sort;
    grid_done(&list->grid);
    grid_init(&list->grid, shape, rows, count, whole, sort);
    for (size_t i = 0; list->follows_key && i < count; i++)
        if (key_of(list->grid.rows[i]) == list->key)
            list->selected = i;
    list->selected = count ? MIN(list->selected, count - 1) : 0;
}

void list_done(struct list *list)
{
    grid_done(&list->grid);
}

const void *list_selection(const struct list *list)
{
    return list->grid.count ? list->grid.rows[list->selected] : NULL;
}

void list_move(struct list *list, long rows)
{
    if (!list->grid.count)
        return;
    list->selected = (size_t)MAX(0, MIN((long)list->selected + rows, (long)list->grid.count - 1));
    list->key = key_of(list_selection(list));
    list->follows_key = true;
}

void list_rewind(struct list *list)
{
    list->selected = list->top = 0;
    list->follows_key = false;
}

void list_sort_by_next_column(struct list *list)
{
    struct grid *grid = &list->grid;
    for (size_t tried = 0; tried < grid->shape->column_count; tried++) {
        grid->sort = (grid->sort + 1) % grid->shape->column_count;
        if (grid->widths[grid->sort])
            break;
    }
    list_rewind(list);
}

void list_draw(struct list *list, int row, int height, bool focused)
{
    struct grid *grid = &list->grid;
    if (height < 1)
        return;
    list->page = MAX(height - 1, 1);
    size_t page = (size_t)list->page;
    list->top = MIN(list->top, MIN(list->selected, grid->count > page ? grid->count - page : 0));
    list->top = list->selected >= list->top + page ? list->selected - page + 1 : list->top;
    grid_fit(grid, list->top + page, COLS);

    AUTO_FREE char *titles = grid_line(grid, NULL);
    paint_row(row, ROLE_HEADING, titles);
    paint_role(row, grid_position(grid, grid->sort), grid->widths[grid->sort], ROLE_SORTED);
    for (size_t i = list->top; i < MIN(grid->count, list->top + (size_t)height - 1); i++) {
        AUTO_FREE char *line = grid_line(grid, grid->rows[i]);
        paint_row(row + 1 + (int)(i - list->top), focused && i == list->selected ? ROLE_SELECTED : ROLE_PLAIN,
                  line);
    }
}
