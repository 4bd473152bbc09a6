/* This view lists the user's own lines, charged with all that they lead to. */
#include "profile/query/lines.h"
#include "base/memory.h"
#include "ui/columns.h"
#include "ui/tui/pages.h"

enum {
    MOST_WITH_TEXT = 2000 /* Each line may be in another file, which must be searched for and read. */
};

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct profile *profile = &tui->profile;
    profile_add_hot_lines(profile, tui->model);
    profile_add_source_text(tui->model, profile->hot_lines, MIN(profile->hot_line_count, MOST_WITH_TEXT));
    list_set_rows(page->lists, &hot_line_grid, profile->hot_lines, profile->hot_line_count,
                  profile->selected_ns, page->filter, hold);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct line_row *row = page_selected_row(page);
    return row ? (struct subject){.function = row->function, .file = row->file, .line = row->number}
               : NO_SUBJECT;
}

const struct view lines_view = {
    .name = "Lines", .build = build, .draw = page_draw_list, .selection = selection};
