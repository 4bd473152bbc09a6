#include "ui/tui/views/entry_list.h"

#include "base/memory.h"
#include "ui/columns.h"
#include "ui/wording.h"

#include <curses.h>
#include <string.h>

static void split_of(const struct entry_row *row, uint64_t parts[SPLIT_PARTS])
{
    memcpy(parts, row->kind_ns, sizeof row->kind_ns);
    parts[SPLIT_WAITING] = row->wait_ns;
}

static void draw_picture(const struct list *list, const void *row, const struct column *column,
                         struct spot spot)
{
    (void)list;
    const struct entry_row *entry = row;
    uint64_t parts[SPLIT_PARTS];
    split_of(entry, parts);
    if (column == &entry_split_column)
        picture_split(spot, parts);
    else
        picture_sparkline(spot, entry->trend_ns, TREND_STEPS);
}

void entry_list_fill(struct list *list, const struct profile *profile, const char *filter, bool hold)
{
    list->draw_picture = draw_picture;
    list_set_rows(list, &entry_view_grid, profile->entries, profile->entry_count,
                  profile->cpu_ns + profile->wait_ns, filter, hold);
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
