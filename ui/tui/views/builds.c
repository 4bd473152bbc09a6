/* This view compares two builds of an entry, call for call. */
#include "base/memory.h"
#include "ui/diff_grids.h"
#include "ui/tui/pages.h"

#include <stdlib.h>
#include <string.h>

enum {
    PAIRS,
    FUNCTIONS
};

struct builds_state {
    struct shown_change *pairs, *functions;
    struct string_pool strings;
    uint64_t compared; /* This is the later entry. */
};

static const struct entry_row *build_before(const struct profile *profile, const struct entry_row *entry)
{
    const struct entry_row *before = NULL;
    for (const struct entry_row *other = profile->entries; other < profile->entries + profile->entry_count;
         other++)
        if (other->entry.name == entry->entry.name && other->key < entry->key &&
            (!before || other->key > before->key))
            before = other;
    return before;
}

static int compare_newest_first(const void *a, const void *b)
{
    return COMPARE(((const struct diff_row *)b)->key, ((const struct diff_row *)a)->key);
}

static void list_pairs(const struct tui *tui, struct page *page)
{
    struct builds_state *state = page->state;
    const struct profile *profile = &tui->profile;
    struct run_conditions run = noise_conditions_of(profile);
    AUTO_FREE struct diff_row *rows = NULL;
    size_t count = 0;
    for (const struct entry_row *after = profile->entries; after < profile->entries + profile->entry_count;
         after++) {
        const struct entry_row *before = build_before(profile, after);
        if (!before)
            continue;
        struct diff_row *row = APPEND(rows, count);
        bool same_file = before->module == after->module;
        AUTO_FREE char *label =
            text_format("%s -> %s", before->label,
                        same_file ? strrchr(after->label, '#') ?: after->label : after->module);
        *row = diff_of_entries(run, before, after);
        row->label = string_pool_add(&state->strings, label);
    }
    memory_sort(rows, count, sizeof *rows, compare_newest_first);
    state->pairs = diff_show(rows, count, &state->strings);
    list_set_rows(&page->lists[PAIRS], &entry_change_grid, state->pairs, count, 0, "", false);
}

static enum role role_of(const struct list *list, const void *item)
{
    (void)list;
    const struct diff_row *row = item;
    return row->is_noise ? ROLE_QUIET : row->ns[AFTER] < row->ns[BEFORE] ? ROLE_OWN : ROLE_HOT;
}

static void list_functions(struct tui *tui, struct page *page)
{
    struct builds_state *state = page->state;
    const struct diff_row *pair = list_selection(&page->lists[PAIRS]);
    CLEANUP(diff_done) struct diff diff = {0};
    state->compared = pair ? pair->key : 0;
    if (pair) {
        const struct entry_row *after = profile_entry(&tui->profile, (uint32_t)pair->key),
                               *before = build_before(&tui->profile, after);
        CLEANUP(profile_done) struct profile earlier;
        CLEANUP(profile_done) struct profile later;
        profile_init(&earlier, tui->model, &tui->period,
                     (struct focus){.entry = before->entry.id, .is_folded = tui->is_folded});
        profile_init(&later, tui->model, &tui->period,
                     (struct focus){.entry = after->entry.id, .is_folded = tui->is_folded});
        diff_init(&diff, (struct diff_side[]){{tui->model, &earlier, before}, {tui->model, &later, after}});
    }
    state->functions = diff_show(diff.functions, diff.function_count, &state->strings);
    page->lists[FUNCTIONS].role_of = role_of;
    list_set_rows(&page->lists[FUNCTIONS], &function_change_grid, state->functions, diff.function_count, 0,
                  page->filter, false);
}

static void done(struct page *page)
{
    struct builds_state *state = page->state;
    free(state->pairs);
    free(state->functions);
    string_pool_done(&state->strings);
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    (void)hold;
    done(page);
    string_pool_init(&((struct builds_state *)page->state)->strings);
    list_pairs(tui, page);
    list_functions(tui, page);
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    struct list *pairs = &page->lists[PAIRS], *functions = &page->lists[FUNCTIONS];
    const struct diff_row *pair = list_selection(pairs);
    if (!pair) {
        paint_prose(
            &area, area.height, ROLE_NOTE,
            "No entry has been called in two builds yet. Rebuild one, have the host load it again (`clear "
            "NAME` in "
            "Octave and MATLAB), and call it. To compare two runs, record each and use `mextop diff`.");
        return;
    }
    if (pair->key != ((const struct builds_state *)page->state)->compared)
        build(tui, page, false);
    if (area.height > 10)
        paint_text(area_take_bottom(&area, 1).top, 0, ROLE_QUIET, diff_noise_legend);
    AUTO_FREE char *warning = diff_word_shortage(pair, 1, NULL, AFTER, "The later build") ?: diff_word_shortage(pair, 1, NULL, BEFORE, "The earlier build") ?: diff_word_speed(pair, 1, "the later build");
    if (warning && area.height > 10) {
        struct area place = area_take_bottom(&area, 2);
        paint_prose(&place, 2, ROLE_NOTE, warning);
    }
    list_draw(pairs, area_take_top(&area, MIN(list_height(pairs), MAX(area.height / 3, 2))),
              page_list(page) == pairs);
    area_take_top(&area, area.height > 8);
    if (area.height > 4)
        paint_prose(&area, 1, ROLE_TITLE, "Each function's own CPU time in one call");
    list_draw(functions, area, page_list(page) == functions);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    const struct builds_state *state = page->state;
    const struct diff_row *row = page_selected_row(page);
    const struct entry_row *entry = profile_entry(&tui->profile, (uint32_t)state->compared);
    struct subject subject = {.entry = (uint32_t)state->compared, .function = NONE};
    for (size_t i = tui->profile.function_count;
         entry && row != list_selection(&page->lists[PAIRS]) && i-- > 0;) {
        const struct function_row *function = &tui->profile.functions[i];
        if (function->function.name == row->name &&
            (function->function.module == entry->entry.module || function->module != entry->module))
            subject.function = (uint32_t)function->key;
    }
    return subject;
}

/* Enter on a pair goes to its functions, which the arrows could reach only past the older pairs. */
static bool act(struct tui *tui, struct page *page, enum action action)
{
    (void)tui;
    bool descends =
        action == ACTION_OPEN && page_list(page) == &page->lists[PAIRS] && page->lists[FUNCTIONS].grid.count;
    bool climbs = action == ACTION_UP && page->focus == FUNCTIONS && !page->lists[FUNCTIONS].selected;
    if (descends || climbs)
        page->focus = descends ? FUNCTIONS : PAIRS;
    return descends || climbs;
}

const struct view builds_view = {.name = "Builds compared",
                                 .keys = "d",
                                 .state_size = sizeof(struct builds_state),
                                 .freezes_in_use = true,
                                 .build = build,
                                 .draw = draw,
                                 .selection = selection,
                                 .act = act,
                                 .done = done};
