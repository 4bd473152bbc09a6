/* This view shows what runs below one line of a script: the entries, and the functions of every kind. */
#include "base/memory.h"
#include "ui/columns.h"
#include "ui/script_grids.h"
#include "ui/tui/pages.h"
#include "ui/wording.h"

#include <stdlib.h>

enum {
    ENTRIES,
    FUNCTIONS
};

struct entry_time {
    uint64_t key;
    uint64_t ns, worker_ns;
    const char *label;
};

struct below_state {
    struct table entries;
    struct function_row *functions;
};

#define TIME(field) offsetof(struct entry_time, field)

static const struct placed_column entry_columns[] = {
    COLUMN("TIME", COLUMN_DURATION, TIME(ns), 0, false),
    COLUMN("WORKERS", COLUMN_DURATION, TIME(worker_ns), 1, true),
    COLUMN("ENTRY", COLUMN_TEXT, TIME(label), 0, false),
};

static const struct grid_shape entry_grid = {entry_columns, COUNT_OF(entry_columns),
                                             sizeof(struct entry_time), .first_sort = 0};

static void done(struct page *page)
{
    struct below_state *state = page->state;
    table_done(&state->entries);
    free(state->functions);
}

static void sum_entries(const struct profile *profile, struct table *entries)
{
    table_init(entries, sizeof(uint64_t), sizeof(struct entry_time));
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        const struct cell_key *key = &leaf->cell->key;
        if (!key->entry || key->flags & CELL_IS_CONVERSION)
            continue;
        struct entry_time *time = table_intern_row(entries, &(uint64_t){key->entry});
        const struct entry_row *entry = time->label ? NULL : profile_entry(profile, key->entry);
        time->label = entry ? entry->label : time->label ?: "";
        *(key->flags & SAMPLE_WORKER ? &time->worker_ns : &time->ns) += times_sum(leaf->times);
    }
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct below_state *state = page->state;
    const struct profile *profile = &tui->profile;
    done(page);
    sum_entries(profile, &state->entries);
    list_set_rows(&page->lists[ENTRIES], &entry_grid, state->entries.rows, state->entries.count,
                  profile->selected_ns, page->filter, hold);
    size_t count = 0;
    state->functions = NULL;
    /* The line's callers are in every stack, and have no time of their own here. */
    for (const struct function_row *row = profile->functions;
         row < profile->functions + profile->function_count; row++)
        if (row->cost_ns || row->total_ns + row->wait_ns < profile->selected_ns)
            *APPEND(state->functions, count) = *row;
    list_set_rows(&page->lists[FUNCTIONS], &function_grid, state->functions, count, profile->selected_ns,
                  page->filter, hold);
    page_set_title(page, text_format("Below line %u", page->subject.script_line));
}

static void draw_line(struct tui *tui, const struct page *page, struct area *area)
{
    struct script_profile *script = &tui->profile.script;
    script_add_text(script, tui->model);
    for (const struct script_row *row = script->lines; row < script->lines + script->line_count; row++) {
        if (row->file != page->subject.script_file || row->line != page->subject.script_line ||
            area->height < 8)
            continue;
        AUTO_FREE char *parts = word_script_times(row->times);
        paint_format(area_take_top(area, 1).top, 0, ROLE_TITLE, "%s  %s", row->place, row->text);
        paint_format(area_take_top(area, 2).top, 0, ROLE_PLAIN, "%s: %s",
                     word_duration(row->times.total_ns).text, parts);
    }
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    struct list *entries = &page->lists[ENTRIES], *functions = &page->lists[FUNCTIONS];
    draw_line(tui, page, &area);
    if (entries->grid.count) {
        list_draw(entries, area_take_top(&area, MIN(list_height(entries), MAX(area.height / 3, 2))),
                  page_list(page) == entries);
        area_take_top(&area, area.height > 4);
    }
    if (functions->grid.count)
        list_draw(functions, area, page_list(page) == functions);
    else
        page_explain_emptiness(tui, page, area);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    const uint64_t *key = page_selected_row(page);
    if (key && key == list_selection(&page->lists[ENTRIES]))
        return (struct subject){.entry = (uint32_t)*key, .function = NONE};
    return key ? (struct subject){.function = (uint32_t)*key, .has_scripts = true} : NO_SUBJECT;
}

const struct view below_line_view = {.name = "Below a line",
                                     .state_size = sizeof(struct below_state),
                                     .first_focus = FUNCTIONS,
                                     .build = build,
                                     .draw = draw,
                                     .selection = selection,
                                     .done = done};
