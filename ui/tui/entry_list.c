#include "ui/tui/entry_list.h"

#include "base/memory.h"
#include "ui/wording.h"

#include <curses.h>
#include <string.h>

#define ENTRY(field) offsetof(struct entry_row, field)

enum {
    TOTAL_COLUMN = 4,
    SPLIT_COLUMN = 8
};

static const struct column columns[] = {
    {"ENTRY", COLUMN_TEXT, ENTRY(label), 0, false},
    {"CALLS", COLUMN_COUNT, ENTRY(calls), 0, false},
    {"/SEC", COLUMN_RATE, ENTRY(calls_per_ks), 6, false},
    {"ERRORS", COLUMN_COUNT, ENTRY(errors), 1, true},

    [TOTAL_COLUMN] = {"TOTAL", COLUMN_DURATION, ENTRY(total_ns), 0, false},
    {"P50", COLUMN_DURATION, ENTRY(p50_ns), 2, false},
    {"P99", COLUMN_DURATION, ENTRY(p99_ns), 7, false},
    {"MAX", COLUMN_DURATION, ENTRY(max_ns), 5, false},
    [SPLIT_COLUMN] = {"TIME IN", COLUMN_PICTURE, 10, 3, false},
    {"WORKERS", COLUMN_DURATION, ENTRY(worker_ns), 4, true},
    {"CONVERT", COLUMN_DURATION, ENTRY(conversion_ns), 4, true},
    {"TREND", COLUMN_PICTURE, 8, 8, false},
};

static const struct grid_shape shape = {columns, COUNT_OF(columns), sizeof(struct entry_row), TOTAL_COLUMN};

static void split_of(const struct entry_row *row, uint64_t parts[SPLIT_PARTS])
{
    memcpy(parts, row->kind_ns, sizeof row->kind_ns);
    parts[SPLIT_WAITING] = row->wait_ns;
}

static void draw_picture(const struct list *list, const void *row, size_t column, struct spot spot)
{
    (void)list;
    const struct entry_row *entry = row;
    uint64_t parts[SPLIT_PARTS];
    split_of(entry, parts);
    if (column == SPLIT_COLUMN)
        picture_split(spot, parts);
    else
        picture_sparkline(spot, entry->trend_ns, TREND_STEPS);
}

void entry_list_fill(struct list *list, const struct profile *profile, const char *filter, bool hold)
{
    list->draw_picture = draw_picture;
    list_set_rows(list, &shape, profile->entries, profile->entry_count, profile->cpu_ns + profile->wait_ns,
                  filter, hold);
}

static void draw_legend(const struct list *list, int at)
{
    const struct entry_row *row = list_selection(list);
    uint64_t parts[SPLIT_PARTS];
    split_of(row, parts);
    AUTO_FREE char *name = text_for_terminal(row->label, MAX(COLS / 6, 8), NULL);
    int column = paint_format(at, 0, ROLE_QUIET, "%s: ", name);
    if (row->cpu_ns + row->wait_ns)
        column = picture_split_legend(at, column, parts);
    else
        column = paint_text(at, column, ROLE_QUIET, "no sample fell in its calls  ");
    bool is_cut = (size_t)list->area.height < list->grid.count;
    AUTO_FREE char *rest = is_cut ? text_format("(%d of %zu)", list->area.height, list->grid.count)
                                  : text_format("%s open", word_count(row->open).text);
    if ((is_cut || row->open) && column + (int)strlen(rest) <= COLS)
        paint_text(at, column, ROLE_QUIET, rest);
}

void entry_list_draw(struct list *list, struct area *area, int most, bool focused)
{
    list_draw(list, area_take_top(area, MIN(list_height(list), MAX(most, 2))), focused);
    if (list->grid.count && area->height > 5)
        draw_legend(list, area_take_top(area, 1).top);
}
