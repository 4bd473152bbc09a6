/* Where scripts cannot be sampled, this view lists the script lines that --callers found to call each entry.
 * Below are that entry's slowest calls, and its time against size. */
#include "base/memory.h"
#include "profile/query/callers.h"
#include "profile/query/run.h"
#include "ui/columns.h"
#include "ui/tui/pages.h"
#include "ui/tui/views/call_details.h"

#include <stdlib.h>

static void done(struct page *page)
{
    free(*(struct caller_row **)page->state);
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    size_t count;
    done(page);
    const struct caller_row *rows = *(struct caller_row **)page->state =
        callers_list(tui->model, page->subject.entry, &count);
    list_set_rows(page->lists, &caller_grid, rows, count, 0, page->filter, hold);
    page_set_title(
        page, text_copy(tui->span == SPAN_RECENT ? "Script lines, always since the start" : "Script lines"));
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct caller_row *row = page_selected_row(page);
    if (!row) {
        paint_prose(&area, area.height, ROLE_NOTE,
                    !query_run(tui->model).settings->callers
                        ? "No script has been sampled. With --callers, this lists the lines that call your "
                          "extensions."
                    : *page->filter ? "Nothing matches the filter. Esc clears it."
                                    : "No call has been traced to a script yet. Press n for any reason.");
        return;
    }
    list_draw(page->lists,
              area_take_top(&area, area.height < 10 ? area.height
                                                    : MIN(list_height(page->lists), area.height * 2 / 5)),
              true);
    if (area.height < 5)
        return;
    area_take_top(&area, 1);
    call_details_draw(tui, row->entry, row->entry_label, area);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct caller_row *row = page_selected_row(page);
    return row ? (struct subject){row->entry, row->file ? row->function : NONE, row->file, row->line,
                                  .whole_name = NULL}
               : NO_SUBJECT;
}

const struct view script_calls_view = {.name = "Script lines",
                                       .state_size = sizeof(struct caller_row *),
                                       .build = build,
                                       .draw = draw,
                                       .selection = selection,
                                       .done = done};
