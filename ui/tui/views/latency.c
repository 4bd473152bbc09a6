/* This view shows how long an entry's calls take, as a histogram and a list of the slowest. */
#include "base/clock.h"
#include "base/memory.h"
#include "profile/query/run.h"
#include "ui/tui/pages.h"
#include "ui/tui/views/entry_list.h"
#include "ui/wording.h"

#include <curses.h>

enum {
    SLOWEST_WIDTH = 26,
    LABEL_WIDTH = 28,
    NARROWEST_BIN = 2, /* This counts buckets, each about 3% wide. */
    MOST_BINS = 32,
};

static void build(struct tui *tui, struct page *page, bool hold)
{
    bool is_first = !page->lists->grid.count;
    entry_list_fill(page->lists, &tui->profile, page->filter, hold);
    if (is_first && page->subject.entry)
        list_jump_to(page->lists, page->subject.entry);
}

static void draw_histogram(const struct entry_row *row, struct area area, int width)
{
    const uint64_t *buckets = row->entry.buckets;
    unsigned first = 0, last = LATENCY_BUCKETS - 1;
    while (first < last && !buckets[first])
        first++;
    while (last > first && !buckets[last])
        last--;
    paint_format(area_take_top(&area, 1).top, 0, ROLE_HEADING, "%-*s", width, "   FROM       TO     CALLS");
    unsigned bins = (unsigned)MAX(MIN(area.height, MOST_BINS), 1),
             size = MAX(howmany(last - first + 1, bins), NARROWEST_BIN);
    uint64_t counts[MOST_BINS] = {0}, highest = 0;
    for (unsigned bucket = first; bucket <= last; bucket++) {
        counts[(bucket - first) / size] += buckets[bucket];
        highest = MAX(highest, counts[(bucket - first) / size]);
    }
    for (unsigned bin = 0, from = first; from <= last && (int)bin < area.height; bin++, from += size) {
        int at = area.top + (int)bin;
        paint_format(at, 0, counts[bin] ? ROLE_PLAIN : ROLE_QUIET, "%7s  %7s %9s",
                     word_duration(latency_bucket_start(from)).text,
                     word_duration(latency_bucket_start(from + size)).text,
                     counts[bin] ? word_count(counts[bin]).text : "-");
        if (width > LABEL_WIDTH)
            picture_bar((struct spot){at, LABEL_WIDTH, width - LABEL_WIDTH}, counts[bin], highest, ROLE_OWN);
    }
}

static void draw_slowest(const struct tui *tui, const struct model_entry *entry, struct area area, int column)
{
    paint_text(area_take_top(&area, 1).top, column, ROLE_HEADING, "SLOWEST CALLS   BEGAN AT");
    for (int i = 0; i < MIN((int)entry->slowest_count, area.height); i++)
        paint_format(area.top + i, column, ROLE_PLAIN, "%13s %8.2f s",
                     word_duration(entry->slowest[i].duration_ns).text,
                     clock_seconds(clock_between(query_run(tui->model).started, entry->slowest[i].start)));
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct entry_row *row = page_selected_row(page);
    if (!row) {
        paint_prose(&area, area.height, ROLE_NOTE,
                    *page->filter ? "No entry matches the filter. Esc clears it."
                                  : "No entry has been called in this time. In an ordinary program, --entry "
                                    "names the functions to time.");
        return;
    }
    list_draw(page->lists, area_take_top(&area, MIN(list_height(page->lists), MAX(area.height / 4, 2))),
              true);
    area_take_top(&area, area.height > 10);
    if (!row->max_ns || !row->entry.buckets) {
        paint_prose(&area, 2, ROLE_NOTE,
                    row->entry.probe == PROBE_NONE ? "Its calls are not timed; press n for the reason."
                                                   : "No call of it has finished in this time.");
        return;
    }
    AUTO_FREE char *figures =
        text_format("%s: min %s, p50 %s, p90 %s, p99 %s, max %s", row->label, word_duration(row->min_ns).text,
                    word_duration(row->p50_ns).text, word_duration(profile_percentile(&row->entry, 90)).text,
                    word_duration(row->p99_ns).text, word_duration(row->max_ns).text);
    paint_prose(&area, 1, ROLE_TITLE, figures);
    int width = COLS >= LABEL_WIDTH + SLOWEST_WIDTH + 10 ? MIN(COLS - SLOWEST_WIDTH, 120) : COLS;
    if (area.height > 1)
        draw_histogram(row, area, width);
    if (area.height > 1 && width < COLS)
        draw_slowest(tui, &row->entry, area, width + 2);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const struct entry_row *row = page_selected_row(page);
    return (struct subject){.entry = row && page->lists->follows_key ? row->entry.id : 0, .function = NONE};
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    (void)tui;
    if (action == ACTION_OPEN)
        list_move(page->lists, 0);
    return false;
}

const struct view latency_view = {
    .name = "Latency", .build = build, .draw = draw, .selection = selection, .act = act};
