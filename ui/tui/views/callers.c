/* This view shows one function, between those that call it and those that it calls. */
#include "base/memory.h"
#include "profile/query/calls.h"
#include "profile/query/stacks.h"
#include "ui/tui/pages.h"
#include "ui/wording.h"

#include <stdlib.h>

enum {
    CALLERS,
    CALLEES,
    SIDES
};

struct callers_state {
    struct call_row *rows[SIDES];
    uint64_t total_ns, self_ns;
};

#define CALL(field) offsetof(struct call_row, field)
#define COLUMNS_FOR(title) \
    { \
        COLUMN("SHARE", COLUMN_SHARE, CALL(ns), 0, false), \
            COLUMN("TIME", COLUMN_DURATION, CALL(ns), 1, false), \
            COLUMN(title, COLUMN_TEXT, CALL(label), 0, false), \
            COLUMN("MODULE", COLUMN_TEXT, CALL(module_label), 3, false), \
            COLUMN("AT LINE", COLUMN_TEXT, CALL(place), 2, true), \
    }

static const struct placed_column columns[SIDES][5] = {COLUMNS_FOR("CALLER"), COLUMNS_FOR("CALLEE")};
static const struct grid_shape shapes[SIDES] = {
    {columns[CALLERS], COUNT_OF(*columns), sizeof(struct call_row), .first_sort = 0},
    {columns[CALLEES], COUNT_OF(*columns), sizeof(struct call_row), .first_sort = 0}};

static void done(struct page *page)
{
    struct callers_state *state = page->state;
    free(state->rows[CALLERS]);
    free(state->rows[CALLEES]);
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct callers_state *state = page->state;
    uint32_t function = page->subject.function =
        page->subject.function == NONE ? tui_hottest_function(tui) : page->subject.function;
    if (function == NONE)
        return;
    const struct function_row *row = profile_function(&tui->profile, function);
    done(page);
    state->total_ns = row ? row->total_ns + row->wait_ns : 0;
    state->self_ns = row ? row->cost_ns : 0;
    for (int side = CALLERS; side <= CALLEES; side++) {
        size_t count;
        state->rows[side] = (side == CALLERS ? profile_callers : profile_callees)(&tui->profile, tui->model,
                                                                                  function, &count);
        list_set_rows(&page->lists[side], &shapes[side], state->rows[side], count, tui->profile.selected_ns,
                      page->filter, hold);
    }
    page_set_title(page, text_format("Around %s", query_function_label(tui->model, function)));
}

static void draw_side(struct page *page, int side, struct area area, const char *if_empty)
{
    if (page->lists[side].grid.count)
        list_draw(&page->lists[side], area, page_list(page) == &page->lists[side]);
    else
        paint_prose(&area, 1, ROLE_QUIET, *page->filter ? "(none matches the filter)" : if_empty);
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct callers_state *state = page->state;
    if (!state->total_ns) {
        page_explain_emptiness(tui, page, area);
        return;
    }
    int gap = area.height > 10, room = area.height - 1 - 2 * gap;
    int above = MIN(MAX(list_height(&page->lists[CALLERS]), 1),
                    MAX(room / 2, room - MAX(list_height(&page->lists[CALLEES]), 1)));
    draw_side(page, CALLERS, area_take_top(&area, above), "(it has no caller in the profile)");
    area_take_top(&area, gap);
    struct area middle = area_take_top(&area, 1);
    if (middle.height)
        paint_format(
            middle.top, 0, ROLE_TITLE, "%6s  %7s  %s  (%s in itself)",
            word_share(state->total_ns, tui->profile.selected_ns).text, word_duration(state->total_ns).text,
            query_function_label(tui->model, page->subject.function), word_duration(state->self_ns).text);
    area_take_top(&area, gap);
    draw_side(page, CALLEES, area, "(it calls nothing that was sampled)");
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct call_row *row = page_selected_row(page);
    bool has_moved = page->lists[CALLERS].follows_key || page->lists[CALLEES].follows_key;
    return (struct subject){.function = row && has_moved ? (uint32_t)row->key : page->subject.function};
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    const struct call_row *row = page_selected_row(page);
    if (action == ACTION_OPEN && row)
        page_open(tui, VIEW_CALLERS, (struct subject){.function = (uint32_t)row->key});
    return action == ACTION_OPEN;
}

const struct view callers_view = {.name = "Callers",
                                  .state_size = sizeof(struct callers_state),
                                  .build = build,
                                  .draw = draw,
                                  .selection = selection,
                                  .act = act,
                                  .done = done};
