/* This view lists a job's ranks, or one machine's workers. Opening one shows it alone. */
#include "ui/rank_grids.h"
#include "ui/tui/pages.h"
#include "ui/tui/rank_choice.h"

static void build(struct tui *tui, struct page *page, bool hold)
{
    const struct ranks *ranks = &tui->profile.ranks;
    rank_choice_fill_list(page->lists, rank_grid_for(ranks, SIZE_MAX), ranks, page->filter, hold);
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    if (area.height > 8 || !tui->profile.ranks.count)
        paint_prose(&area, 1, ROLE_QUIET,
                    tui->profile.ranks.count ? "Enter shows a rank alone, and Esc returns to the whole job."
                                             : "This run has no ranks or workers.");
    list_draw(page->lists, area, true);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui, (void)page;
    return NO_SUBJECT;
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    const struct rank_row *rank = action == ACTION_OPEN ? page_selected_row(page) : NULL;
    if (rank)
        rank_choice_open(tui, rank);
    return rank;
}

const struct view ranks_view = {
    .name = "Ranks", .build = build, .draw = draw, .selection = selection, .act = act};
