/* A scrolling list over a grid. Once the user has moved, the selection stays with its row. */
#pragma once

#include "ui/grid.h"

struct list {
    struct grid grid;
    size_t selected, top;
    bool follows_key;
    uint64_t key;
    int page; /* rows that fit, as last drawn */
};

/* `rows` must last until the next call. */
void list_set_rows(struct list *list, const struct grid_shape *shape, const void *rows, size_t count,
                   uint64_t whole);
void list_done(struct list *list);

/* NULL if the list is empty. */
const void *list_selection(const struct list *list);
void list_move(struct list *list, long rows);
void list_rewind(struct list *list);

/* Takes effect at the next list_set_rows. */
void list_sort_by_next_column(struct list *list);

/* `height` includes the heading. */
void list_draw(struct list *list, int row, int height, bool focused);
