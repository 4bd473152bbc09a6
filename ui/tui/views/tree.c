/* This view shows the call tree, from the entries down or from the hot functions up. */
#include "profile/query/tree.h"
#include "base/memory.h"
#include "profile/query/calls.h"
#include "profile/query/stacks.h"
#include "ui/tui/pages.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

struct shown_row {
    struct tree_row tree;
    char *label;
    const char *module_label;
};

struct tree_state {
    bool bottom_up;
    struct table choices[2];
    struct shown_row *rows;
    size_t count;
};

#define ROW(field) offsetof(struct shown_row, field)

static const struct placed_column columns[] = {
    COLUMN("SHARE", COLUMN_SHARE, ROW(tree.total_ns), 0, false),
    COLUMN("TOTAL", COLUMN_DURATION, ROW(tree.total_ns), 1, false),
    COLUMN("SELF", COLUMN_DURATION, ROW(tree.self_ns), 2, false),
    COLUMN("FUNCTION", COLUMN_TEXT, ROW(label), 0, false),
    COLUMN("MODULE", COLUMN_TEXT, ROW(module_label), 3, false),
};

static const struct grid_shape shape = {columns, COUNT_OF(columns), sizeof(struct shown_row),
                                        .first_sort = AS_GIVEN};

static void forget_rows(struct tree_state *state)
{
    for (size_t i = 0; i < state->count; i++)
        free(state->rows[i].label);
    free(state->rows);
}

/* Past a depth that would leave no room for the name, a number stands for the indentation. */
static char *label_for(const struct tui *tui, const struct tree_row *row)
{
    const char *mark = !row->has_branches ? " "
                       : row->is_open     ? paint_glyph("▾", "-")
                                          : paint_glyph("▸", "+");
    const char *name = query_function_label(tui->model, row->function);
    int deepest = MAX(COLS / 3, 4);
    size_t indentation = 2 * (size_t)row->depth;
    if (indentation > (size_t)deepest)
        return text_format("%*u %s %s", deepest, row->depth, mark, name);

    char *label = memory_resize(NULL, indentation + strlen(mark) + strlen(name) + 2);
    stpcpy(stpcpy(stpcpy((char *)memset(label, ' ', indentation) + indentation, mark), " "), name);
    return label;
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct tree_state *state = page->state;
    struct table *choices = &state->choices[state->bottom_up];
    if (!choices->row_size)
        table_init(choices, sizeof(uint64_t), sizeof(struct tree_choice));
    forget_rows(state);
    AUTO_FREE struct tree_row *rows =
        profile_tree(&tui->profile, tui->model,
                     &(struct tree_request){state->bottom_up, choices, page->filter}, &state->count);
    state->rows = memory_resize(NULL, state->count * sizeof *state->rows);
    for (size_t i = 0; i < state->count; i++)
        state->rows[i] = (struct shown_row){rows[i], label_for(tui, &rows[i]),
                                            profile_module_label_of(tui->model, rows[i].function)};
    list_set_rows(page->lists, &shape, state->rows, state->count, tui->profile.selected_ns, "", hold);
    page_set_title(page, text_copy(state->bottom_up ? "Tree, bottom-up: each row's branches are its callers"
                                                    : "Tree, top-down"));
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct tree_row *row = page_selected_row(page);
    const struct tree_state *state = page->state;
    return (struct subject){
        .function = row ? row->function : NONE, .has_scripts = true, .by_total = !state->bottom_up};
}

static void go_to_parent(struct list *list)
{
    uint32_t depth = ((const struct tree_row *)list_selection(list))->depth;
    size_t index = list->selected;
    while (index > 0 && depth && ((const struct tree_row *)list->grid.rows[index])->depth >= depth)
        index--;
    list_select(list, index);
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    struct tree_state *state = page->state;
    const struct tree_row *row = page_selected_row(page);
    bool opens = action == ACTION_RIGHT;
    if (action == ACTION_TURN_OVER) {
        state->bottom_up = !state->bottom_up;
        list_done(page->lists);
        *page->lists = (struct list){0};
        tui_rebuild(tui, false);
    } else if (!row || (action != ACTION_LEFT && !opens)) {
        return false;
    } else if (row->has_branches && row->is_open != opens) {
        ((struct tree_choice *)table_intern_row(&state->choices[state->bottom_up], &row->key))->is_open =
            opens;
        list_move(page->lists, 0);
        tui_rebuild(tui, true);
    } else if (opens) {
        list_move(page->lists, row->is_open);
    } else {
        go_to_parent(page->lists);
    }
    return true;
}

/* A second click folds or unfolds. */
static bool click(struct tui *tui, struct page *page, int row, int column)
{
    (void)column;
    const struct list *list = page->lists;
    const struct tree_row *selected = page_selected_row(page);
    return selected && selected->has_branches && row == list->area.top + (int)(list->selected - list->top) &&
           act(tui, page, selected->is_open ? ACTION_LEFT : ACTION_RIGHT);
}

static void done(struct page *page)
{
    struct tree_state *state = page->state;
    forget_rows(state);
    table_done(&state->choices[false]);
    table_done(&state->choices[true]);
}

const struct view tree_view = {.name = "Tree",
                               .state_size = sizeof(struct tree_state),
                               .freezes_in_use = true,
                               .build = build,
                               .draw = page_draw_list,
                               .shows_scripts = true,
                               .selection = selection,
                               .act = act,
                               .click = click,
                               .done = done};
