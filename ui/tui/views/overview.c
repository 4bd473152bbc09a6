/* This view is the first screen. It has a job's ranks, the script's lines, the entries, and the hot
 * functions. */
#include "base/clock.h"
#include "base/memory.h"
#include "profile/query/run.h"
#include "ui/columns.h"
#include "ui/rank_grids.h"
#include "ui/script_grids.h"
#include "ui/tui/pages.h"
#include "ui/tui/rank_choice.h"
#include "ui/tui/views/entry_list.h"
#include "ui/wording.h"

#include <curses.h>
#include <string.h>

enum {
    RANKS,
    SCRIPT,
    ENTRIES,
    FUNCTIONS
};

enum {
    METER_WIDTH = 10,
    NOTE_ROWS = 2,
    ROOMY = 14, /* With fewer rows, the lists get nearly all. */
    TALL = 30,  /* A terminal with this many rows has room for the script even when it has little time. */
    FEW_SCRIPT_ROWS = 4,
    ROWS_FOR_A_RANK = 6, /* The ranks get one row for this many that the terminal has. */
};

/* A script with no lines, such as one typed at the prompt, is listed by its functions. */
static void fill_script(struct tui *tui, struct page *page, bool hold)
{
    struct script_profile *script = &tui->profile.script;
    bool leads = script_has_most_time(script), by_functions = leads && !script->line_count;
    const struct grid_shape *shape = by_functions ? &script_function_grid : &script_line_grid;
    struct list *list = &page->lists[SCRIPT];
    if (list->grid.shape != shape) {
        list_done(list);
        *list = (struct list){0};
    }
    script_add_text(script, tui->model);
    size_t count = by_functions ? script->function_count : script->line_count;
    bool is_shown = query_run(tui->model).has_script_samples && (leads || LINES >= TALL);
    list_set_rows(list, shape, by_functions ? script->functions : script->lines, is_shown ? count : 0,
                  script->whole_ns, page->filter, hold);
    if (!tui->last_move && !page->lists[page->focus].follows_key)
        page->focus = leads ? SCRIPT : FUNCTIONS;
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    const struct profile *profile = &tui->profile;
    const struct ranks *ranks =
        ranks_are_worth_a_list(&profile->ranks) ? &profile->ranks : &(struct ranks){0};
    rank_choice_fill_list(&page->lists[RANKS], rank_grid_for(ranks, (size_t)LINES / ROWS_FOR_A_RANK), ranks,
                          page->filter, hold);
    fill_script(tui, page, hold);
    entry_list_fill(&page->lists[ENTRIES], profile, page->filter, hold);
    list_set_rows(&page->lists[FUNCTIONS], &function_grid, profile->functions, profile->function_count,
                  profile->selected_ns, page->filter, hold);
}

static void draw_summary(const struct tui *tui, struct area area)
{
    const struct profile *profile = &tui->profile;
    uint64_t inside = profile->cpu_ns + profile->wait_ns;
    AUTO_FREE char *split = word_time_split(profile, tui->model),
                   *samples = word_samples(profile, tui->model);
    if (area.height > 0) {
        paint_format(area.top, 0, ROLE_PLAIN, "[%*s] %s", METER_WIDTH, "", split);
        picture_bar((struct spot){area.top, 1, METER_WIDTH}, inside, inside + profile->host_ns, ROLE_OWN);
    }
    struct cpu_reading from = tui->cpu_before, to = tui->cpu_now;
    if (query_run(tui->model).has_ended || !from.time) {
        from = (struct cpu_reading){0};
        to = (struct cpu_reading){profile->wall_ns, profile->kernel_cpu_ns};
    }
    if (area.height > 1)
        paint_format(area.top + 1, 0, ROLE_PLAIN, "CPU %-*s %s", METER_WIDTH - 2,
                     word_share(clock_between(from.cpu_ns, to.cpu_ns), to.time - from.time).text, samples);
}

static void draw_first_note(const struct tui *tui, struct area *area, size_t first, size_t end)
{
    for (const struct note *note = tui->notes.notes + first; note < tui->notes.notes + end; note++) {
        if (note->is_routine || (note->explains_emptiness && !tui->profile.function_count))
            continue;
        AUTO_FREE char *words = word_note(note);
        AUTO_FREE char *text = note->id ? text_format("Finding 1 of %zu (n shows all): %s", end, words)
                                        : text_format("Note (n shows all): %s", words);
        int rows =
            NOTE_ROWS + (note->id && (int)strlen(text) > NOTE_ROWS * (COLS - 8) && area->height > ROOMY);
        struct area place = area_take_bottom(area, rows);
        paint_prose(&place, rows, note->id ? ROLE_HOT : ROLE_NOTE, text);
        return;
    }
}

static void draw_script(const struct tui *tui, struct page *page, struct area *area)
{
    struct list *list = &page->lists[SCRIPT];
    const struct script_profile *script = &tui->profile.script;
    bool is_focused = page_list(page) == list;
    int others = page->lists[ENTRIES].grid.count || page->lists[FUNCTIONS].grid.count
                     ? list_height(&page->lists[ENTRIES]) + list_height(&page->lists[FUNCTIONS]) + 3
                     : 0;
    int most = is_focused || script_has_most_time(script) ? MAX(area->height / 2, area->height - 1 - others)
                                                          : FEW_SCRIPT_ROWS;
    list->area.height = 0;
    if (!list->grid.count || (area->height < ROOMY / 2 && !is_focused))
        return;
    list_draw(list, area_take_top(area, MIN(list_height(list), MAX(most, 2))), is_focused);
    if (area->height > 1 && script_has_most_time(script)) {
        AUTO_FREE char *parts = word_script_times(script->all);
        paint_format(area_take_top(area, 1).top, 0, ROLE_QUIET, "all lines: %s", parts);
    }
    area_take_top(area, area->height > ROOMY / 2);
}

static void draw_ranks(struct page *page, struct area *area)
{
    struct list *list = &page->lists[RANKS];
    bool is_focused = page_list(page) == list;
    list->area.height = 0;
    if (!list->grid.count || (area->height < ROOMY / 2 && !is_focused))
        return;
    list_draw(list, area_take_top(area, MIN(list_height(list), MAX(LINES / ROWS_FOR_A_RANK, 1) + 1)),
              is_focused);
    area_take_top(area, area->height > ROOMY);
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    bool roomy = area.height >= ROOMY;
    draw_summary(tui, area_take_top(&area, roomy ? 2 : area.height >= ROOMY / 2));
    if (roomy) {
        draw_first_note(tui, &area, tui->notes.finding_count, tui->notes.count);
        draw_first_note(tui, &area, 0, tui->notes.finding_count);
    }
    area_take_top(&area, area.height >= ROOMY);
    draw_ranks(page, &area);
    draw_script(tui, page, &area);
    struct list *focused = page_list(page);
    int most = focused == &page->lists[ENTRIES] ? area.height * 2 / 3 : area.height * 2 / 5;
    if (!page->lists[FUNCTIONS].grid.count)
        most = MAX(most, area.height - NOTE_ROWS);
    if (area.height > 3 || focused == &page->lists[ENTRIES])
        entry_list_draw(&page->lists[ENTRIES], &area, most, focused == &page->lists[ENTRIES]);
    else
        page->lists[ENTRIES].area.height = 0;
    area_take_top(&area, page->lists[ENTRIES].grid.count && area.height > ROOMY / 2);
    if (page->lists[FUNCTIONS].grid.count)
        list_draw(&page->lists[FUNCTIONS], area, focused == &page->lists[FUNCTIONS]);
    else
        page_explain_emptiness(tui, page, area);
}

static struct subject selection(const struct tui *tui, const struct page *page)
{
    (void)tui;
    struct subject subject = NO_SUBJECT;
    const uint64_t *key = page_selected_row(page);
    const struct script_row *script = list_selection(&page->lists[SCRIPT]);
    if (script && key == &script->key)
        subject = script->line ? script_line_subject(script)
                               : (struct subject){.function = script->function, .has_scripts = true};
    else if (key && key == list_selection(&page->lists[ENTRIES]))
        subject.entry = (uint32_t)*key;
    else if (key && key != list_selection(&page->lists[RANKS]))
        subject.function = (uint32_t)*key;
    return subject;
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    const struct rank_row *rank = page_selected_row(page);
    if (action != ACTION_OPEN || !rank || page_list(page) != &page->lists[RANKS])
        return false;
    rank_choice_open(tui, rank);
    return true;
}

const struct view overview_view = {.name = "Overview",
                                   .first_focus = FUNCTIONS,
                                   .build = build,
                                   .draw = draw,
                                   .selection = selection,
                                   .act = act};
