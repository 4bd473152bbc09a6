/* This view shows the GPU's work by entry, and below that one of its other lists. */
#include "base/memory.h"
#include "profile/query/run.h"
#include "ui/gpu_grids.h"
#include "ui/tui/pages.h"

#include <curses.h>

enum {
    ENTRIES,
    DETAILS
};

struct gpu_page {
    int section;
};

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct gpu_page *state = page->state;
    const struct gpu_section *section = &gpu_sections[state->section];

    const struct gpu_list *list = &tui->profile.gpu.lists[section->kind];
    list_set_rows(&page->lists[ENTRIES], &gpu_entry_grid, tui->profile.gpu.entries,
                  tui->profile.gpu.entry_count, 0, "", hold);
    list_set_rows(&page->lists[DETAILS], &section->shape, list->rows, list->count, 0, page->filter, hold);
    page_set_title(page, text_copy(tui->span == SPAN_RECENT ? "GPU, always since the start" : "GPU"));
}

static void draw_sections(const struct gpu_page *state, int row)
{
    int column = 0;
    for (int i = 0; i < GPU_SECTIONS; i++)
        column = paint_format(row, column, i == state->section ? ROLE_BAR : ROLE_PLAIN, " %s ",
                              gpu_sections[i].title) +
                 1;
    paint_text(row, column + 1, ROLE_QUIET, "Left and Right switch");
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct gpu_page *state = page->state;
    struct gpu_facts gpu = query_gpu(tui->model);
    const struct gpu_list *devices = &tui->profile.gpu.lists[SUM_DEVICE];
    struct list *entries = &page->lists[ENTRIES], *details = &page->lists[DETAILS];
    if (!entries->grid.count) {
        AUTO_FREE char *why =
            gpu.state == GPU_STATE_TRACING
                ? text_copy(
                      "The GPU is traced, and nothing has come yet. A kernel shows when it has finished.")
                : text_format("There is no GPU data: %s.", gpu.reason);
        paint_prose(&area, area.height, ROLE_NOTE, why);
        return;
    }
    if (devices->count && area.height > 12)
        paint_format(area_take_top(&area, 1).top, 0, ROLE_QUIET, "%s, %s", devices->rows->label,
                     devices->rows->detail);
    list_draw(entries, area_take_top(&area, MIN(list_height(entries), MAX(area.height / 3, 2))),
              page_list(page) == entries);
    area_take_top(&area, area.height > 8);
    if (area.height > 2)
        draw_sections(state, area_take_top(&area, 1).top);
    if (details->grid.count)
        list_draw(details, area, page_list(page) == details);
    else
        paint_prose(&area, 1, ROLE_QUIET, *page->filter ? "(none matches the filter)" : "(none)");
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const void *row = page_selected_row(page);
    if (!row)
        return NO_SUBJECT;
    bool is_entry = row == list_selection(&page->lists[ENTRIES]);
    const struct gpu_row *detail = is_entry ? NULL : row;
    uint32_t entry = detail ? detail->sum.key.entry : (uint32_t)((const struct gpu_entry_row *)row)->key;
    return (struct subject){.entry = entry == UNKNOWN_ENTRY ? 0 : entry,
                            .function = NONE,
                            .whole_name = detail ? detail->sum.key.name : NULL};
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    struct gpu_page *state = page->state;
    struct subject subject = selection(tui, page);
    if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        state->section = (state->section + (action == ACTION_LEFT ? GPU_SECTIONS - 1 : 1)) % GPU_SECTIONS;
        list_done(&page->lists[DETAILS]);
        page->lists[DETAILS] = (struct list){0};
        tui_rebuild(tui, false);
        return true;
    }
    bool narrows = action == ACTION_OPEN && subject.entry && !page->subject.entry;
    if (narrows)
        page_open(tui, VIEW_GPU, subject);
    return narrows;
}

const struct view gpu_view = {.name = "GPU",
                              .keys = "g0",
                              .state_size = sizeof(struct gpu_page),
                              .first_focus = DETAILS,
                              .build = build,
                              .draw = draw,
                              .selection = selection,
                              .act = act};
