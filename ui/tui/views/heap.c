/* This view lists the lines that allocate, leaks first. */
#include "base/memory.h"
#include "profile/query/run.h"
#include "ui/columns.h"
#include "ui/tui/pages.h"
#include "ui/wording.h"

#include <curses.h>

static enum role role_of(const struct list *list, const void *row)
{
    (void)list;
    return ((const struct heap_row *)row)->verdict > HEAP_UNLOADED ? ROLE_HOT : ROLE_PLAIN;
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    page->lists->role_of = role_of;
    list_set_rows(page->lists, &heap_grid, tui->profile.heap.rows, tui->profile.heap.count, 0, page->filter,
                  hold);
    page_set_title(page, text_copy(tui->span == SPAN_RECENT || query_run(tui->model).reset_at
                                       ? "Heap, always since the start"
                                       : "Heap"));
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct heap_row *row = page_selected_row(page);
    if (!row) {
        paint_prose(&area, area.height, ROLE_NOTE,
                    !query_run(tui->model).settings->heap ? "Allocations are tracked only with --heap."
                    : tui->profile.heap.count             ? "Nothing matches the filter. Esc clears it."
                    : query_heap(tui->model).has_begun
                        ? "The watched code has allocated nothing."
                        : "Tracking starts at the first counted call, and none has come.");
        return;
    }
    if (area.height > 6) {
        AUTO_FREE char *title = word_heap(tui->model);
        paint_text(area_take_top(&area, 1).top, 0, ROLE_PLAIN, title);
        paint_format(area_take_bottom(&area, 1).top, 0, ROLE_QUIET, "%s  %s", row->label, row->text ?: "");
    }
    list_draw(page->lists, area, true);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct heap_row *row = page_selected_row(page);
    return row ? (struct subject){.function = row->function, .file = row->file, .line = row->line}
               : NO_SUBJECT;
}

const struct view heap_view = {
    .name = "Heap", .keys = "m", .build = build, .draw = draw, .selection = selection};
