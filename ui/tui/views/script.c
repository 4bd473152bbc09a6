/* This view lists the script lines that call each entry. Below are that entry's slowest calls, and its time
 * against size. */
#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "ui/columns.h"
#include "ui/tui/pages.h"
#include "ui/wording.h"

#include <curses.h>
#include <stdlib.h>

enum {
    BAR_COLUMN = 22,
    MOST_SLOW_CALLS = 5
};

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

static void draw_slowest(struct tui *tui, const struct caller_row *row, struct area *area)
{
    const struct model_entry *entry = query_entry(tui->model, row->entry);
    paint_format(area_take_top(area, 1).top, 0, ROLE_TITLE, "Slowest calls of %s", row->entry_label);
    for (size_t i = 0, most = (size_t)MIN(MOST_SLOW_CALLS, area->height / 3);
         i < MIN(entry->slowest_count, most); i++) {
        const struct described_call *call = callers_find_call(tui->model, entry->id, entry->slowest[i].start);
        AUTO_FREE char *text = call ? callers_describe_call(tui->model, call) : text_copy("");
        paint_format(area_take_top(area, 1).top, 0, ROLE_PLAIN, "%7s  %s",
                     word_duration(entry->slowest[i].duration_ns).text, text);
    }
}

static void draw_scaling(const struct tui *tui, const struct caller_row *row, struct area area)
{
    CLEANUP(scaling_done) struct scaling scaling;
    scaling_init(&scaling, tui->model, row->entry);
    if (!scaling.count || area.height < 3)
        return;
    AUTO_FREE char *growth = word_scaling(&scaling);
    paint_format(area_take_top(&area, 1).top, 0, ROLE_TITLE, "%s: %s", row->entry_label, growth);
    paint_text(area_take_top(&area, 1).top, 0, ROLE_HEADING, "   ELEMENTS   A CALL");
    uint64_t longest = 0;
    for (size_t i = 0; i < scaling.count; i++)
        longest = MAX(longest, scaling.points[i].ns);
    for (size_t i = 0, rows = MIN(scaling.count, (size_t)area.height); i < rows; i++) {
        const struct sized_call *point = &scaling.points[rows > 1 ? i * (scaling.count - 1) / (rows - 1) : 0];
        paint_format(area.top + (int)i, 0, ROLE_PLAIN, "%11s  %7s", word_count(point->elements).text,
                     word_duration(point->ns).text);
        if (COLS > BAR_COLUMN)
            picture_bar((struct spot){area.top + (int)i, BAR_COLUMN, MIN(COLS - BAR_COLUMN, 60)}, point->ns,
                        longest, ROLE_OWN);
    }
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct caller_row *row = page_selected_row(page);
    if (!row) {
        paint_prose(&area, area.height, ROLE_NOTE,
                    !query_run(tui->model).settings->callers
                        ? "Script lines are recorded only with --callers."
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
    draw_slowest(tui, row, &area);
    area_take_top(&area, 1);
    draw_scaling(tui, row, area);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct caller_row *row = page_selected_row(page);
    return row ? (struct subject){row->entry, row->file ? row->function : NONE, row->file, row->line, NULL}
               : NO_SUBJECT;
}

const struct view script_view = {.name = "Script lines",
                                 .keys = "u",
                                 .state_size = sizeof(struct caller_row *),
                                 .build = build,
                                 .draw = draw,
                                 .selection = selection,
                                 .done = done};
