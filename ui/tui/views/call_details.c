#include "ui/tui/views/call_details.h"

#include "base/memory.h"
#include "profile/query/callers.h"
#include "profile/query/modules.h"
#include "ui/wording.h"

#include <curses.h>

enum {
    BAR_COLUMN = 22,
    MOST_SLOW_CALLS = 5
};

static void draw_slowest(struct tui *tui, uint32_t id, const char *label, struct area *area)
{
    const struct model_entry *entry = query_entry(tui->model, id);
    paint_format(area_take_top(area, 1).top, 0, ROLE_TITLE, "Slowest calls of %s", label);
    for (size_t i = 0, most = (size_t)MIN(MOST_SLOW_CALLS, area->height / 3);
         i < MIN(entry->slowest_count, most); i++) {
        const struct described_call *call = callers_find_call(tui->model, entry->id, entry->slowest[i].start);
        AUTO_FREE char *text = call ? callers_describe_call(tui->model, call) : text_copy("");
        paint_format(area_take_top(area, 1).top, 0, ROLE_PLAIN, "%7s  %s",
                     word_duration(entry->slowest[i].duration_ns).text, text);
    }
}

static void draw_scaling(const struct tui *tui, uint32_t id, const char *label, struct area area)
{
    CLEANUP(scaling_done) struct scaling scaling;
    scaling_init(&scaling, tui->model, id);
    if (!scaling.count || area.height < 3)
        return;
    AUTO_FREE char *growth = word_scaling(&scaling);
    paint_format(area_take_top(&area, 1).top, 0, ROLE_TITLE, "%s: %s", label, growth);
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

void call_details_draw(struct tui *tui, uint32_t entry, const char *label, struct area area)
{
    draw_slowest(tui, entry, label, &area);
    area_take_top(&area, 1);
    draw_scaling(tui, entry, label, area);
}
