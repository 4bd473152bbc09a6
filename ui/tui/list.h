/* A list scrolls over a grid whose rows start with a key. Once the user has moved, the selection stays with
 * its row. */
#pragma once

#include "ui/grid.h"
#include "ui/tui/pictures.h"

struct list {
    struct grid grid;
    size_t selected, top;
    bool follows_key, wants_centring;
    uint64_t key;
    uint64_t *order;  /* These are the keys, as last shown. */
    struct area area; /* It was last drawn here. */

    /* Both may be NULL. */
    enum role (*role_of)(const struct list *list, const void *row);
    void (*draw_picture)(const struct list *list, const void *row, const struct column *column,
                         struct spot spot);
};

/* `rows` must last until the next call. With `hold`, those that were there before keep their order. */
void list_set_rows(struct list *list, const struct grid_shape *shape, const void *rows, size_t count,
                   uint64_t whole, const char *filter, bool hold);
void list_done(struct list *list);

/* Returns NULL if the list is empty. */
const void *list_selection(const struct list *list);
void list_select(struct list *list, size_t index);

/* Selects a row and brings it to the middle of the screen. Returns false if there is no such row. */
bool list_jump_to(struct list *list, uint64_t key);

/* Returns false if the selection was at that end already. */
bool list_move(struct list *list, long rows);

/* These take effect at the next list_set_rows. */
void list_sort_by(struct list *list, size_t column);
void list_sort_by_next_column(struct list *list);

/* The area includes the heading. */
void list_draw(struct list *list, struct area area, bool focused);

/* Returns how many rows it would like. */
int list_height(const struct list *list);
