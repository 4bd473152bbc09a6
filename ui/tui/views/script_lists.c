/* This view lists the lines of all scripts, and below them the script functions. */
#include "base/memory.h"
#include "ui/script_grids.h"
#include "ui/tui/pages.h"

enum {
    SCRIPT_LINES,
    SCRIPT_FUNCTIONS
};

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct script_profile *script = &tui->profile.script;
    script_add_text(script, tui->model);
    list_set_rows(&page->lists[SCRIPT_LINES], &script_line_grid, script->lines, script->line_count,
                  script->whole_ns, page->filter, hold);
    list_set_rows(&page->lists[SCRIPT_FUNCTIONS], &script_function_grid, script->functions,
                  script->function_count, script->whole_ns, page->filter, hold);
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    struct list *lines = &page->lists[SCRIPT_LINES], *functions = &page->lists[SCRIPT_FUNCTIONS];
    if (lines->grid.count) {
        int most = MAX(area.height / 2, area.height - 1 - list_height(functions));
        list_draw(lines, area_take_top(&area, MIN(list_height(lines), most)), page_list(page) == lines);
        area_take_top(&area, 1);
    }
    if (functions->grid.count)
        list_draw(functions, area, page_list(page) == functions);
    else if (!lines->grid.count)
        page_explain_emptiness(tui, page, area);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct script_row *row = page_selected_row(page);
    return !row        ? NO_SUBJECT
           : row->line ? script_line_subject(row)
                       : (struct subject){.function = row->function, .has_scripts = true};
}

const struct view script_lists_view = {
    .name = "Script lines and functions", .build = build, .draw = draw, .selection = selection};
