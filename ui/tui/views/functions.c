/* This view lists the functions, the hottest first. */
#include "ui/columns.h"
#include "ui/tui/pages.h"

static void build(struct tui *tui, struct page *page, bool hold)
{
    const struct profile *profile = &tui->profile;
    list_set_rows(page->lists, &function_grid, profile->functions, profile->function_count,
                  profile->selected_ns, page->filter, hold);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct function_row *row = page_selected_row(page);
    return (struct subject){.function = row ? (uint32_t)row->key : NONE};
}

const struct view functions_view = {
    .name = "Functions", .build = build, .draw = page_draw_list, .selection = selection};
