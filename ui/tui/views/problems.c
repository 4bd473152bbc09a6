/* This view shows a crash and the problems that --check has found, each with its lines. */
#include "profile/query/run.h"
#include "ui/fault_lines.h"
#include "ui/tui/pages.h"

enum {
    MOST_FRAMES = 200,
    STORY_ROWS = 4
};

static enum role role_of(const struct list *list, const void *row)
{
    (void)list;
    return ((const struct fault_line *)row)->is_first ? ROLE_HOT : ROLE_PLAIN;
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    (void)hold;
    struct fault_lines *lines = page->state, old = *lines;
    fault_lines_init(lines, &tui->profile, MOST_FRAMES);
    page->lists->role_of = role_of;
    list_set_rows(page->lists, &fault_grid, lines->rows, lines->count, 0, "", false);
    fault_lines_done(&old);
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct fault_line *row = page_selected_row(page);
    if (!row) {
        paint_prose(&area, area.height, ROLE_NOTE,
                    query_run(tui->model).settings->check
                        ? "--check has found no problem. Press n to see what it could not check."
                        : "Nothing has crashed. Memory errors are looked for only with --check.");
        return;
    }
    if (area.height > 2 * STORY_ROWS) {
        paint_text(area_take_top(&area, 1).top, 0, ROLE_HOT, row->title);
        struct area story = area_take_top(&area, STORY_ROWS);
        paint_prose(&story, STORY_ROWS, ROLE_PLAIN, row->story);
    }
    list_draw(page->lists, area, true);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct fault_line *row = page_selected_row(page);
    return row && row->spot.is_known ? (struct subject){.function = row->spot.function,
                                                        .file = row->spot.file,
                                                        .line = row->spot.line,
                                                        .has_scripts = row->is_script}
                                     : NO_SUBJECT;
}

static void done(struct page *page)
{
    fault_lines_done(page->state);
}

const struct view problems_view = {.name = "Problems",
                                   .keys = "p",
                                   .state_size = sizeof(struct fault_lines),
                                   .searches = true,
                                   .build = build,
                                   .draw = draw,
                                   .selection = selection,
                                   .done = done};
