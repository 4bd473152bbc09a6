#include "ui/tui/pages.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/query/run.h"
#include "ui/tui/rank_choice.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDEWAYS_STEP = 16
};

/* The GPU's tab, which is the last, is there only if it has something to say. */
size_t page_tab_count(const struct tui *tui)
{
    struct gpu_facts gpu = query_gpu(tui->model);
    return VIEW_TABS - !(gpu.is_expected || gpu.state == GPU_STATE_TRACING || tui_shows(tui, VIEW_GPU));
}

size_t page_current_tab(const struct tui *tui)
{
    for (size_t tab = 0; tab < VIEW_TABS; tab++)
        if (tui_shows(tui, tab))
            return tab;
    return tui_shows(tui, VIEW_ASSEMBLY) ? VIEW_SOURCE : VIEW_OVERVIEW;
}

static void page_done(struct page *page)
{
    if (page->view->done)
        page->view->done(page);
    for (size_t i = 0; i < MOST_LISTS; i++)
        list_done(&page->lists[i]);
    free(page->state);
    free(page->title);
}

void page_drop(struct tui *tui)
{
    page_done(&tui->pages[--tui->page_count]);
}

struct page *page_push(struct tui *tui, enum view_id id, struct subject subject)
{
    const struct view *view = tui->views[id];
    struct subject before = tui->page_count ? tui_page(tui)->subject : NO_SUBJECT;
    subject.entry = subject.entry ?: before.entry;
    subject.has_scripts |= before.has_scripts;
    if (!subject.script_file && id != VIEW_SCRIPT) {
        subject.script_file = before.script_file;
        subject.script_line = before.script_line;
    }
    if (tui->page_count == MOST_PAGES) {
        page_done(&tui->pages[1]);
        memmove(&tui->pages[1], &tui->pages[2], (--tui->page_count - 1) * sizeof *tui->pages);
    }
    struct page *page = &tui->pages[tui->page_count++];
    *page = (struct page){.view = view,
                          .subject = subject,
                          .focus = view->first_focus,
                          .title = text_copy(view->name),
                          .state = memory_zeroed(view->state_size)};
    return page;
}

void page_open(struct tui *tui, enum view_id view, struct subject subject)
{
    page_push(tui, view, subject);
    tui_rebuild(tui, false);
}

void page_open_below_line(struct tui *tui, struct subject line)
{
    page_open(tui, VIEW_BELOW_LINE,
              (struct subject){.function = NONE, .script_file = line.file, .script_line = line.line});
}

void page_switch_to_tab(struct tui *tui, size_t tab)
{
    struct subject subject = tui_page(tui)->view->selection(tui, tui_page(tui));
    /* A view that has no functions passes on the one that it was opened with. */
    if (subject.function == NONE && !subject.entry)
        subject = tui_page(tui)->subject;
    subject.entry = subject.entry ?: tui_page(tui)->subject.entry;
    /* Only the tabs about one function go on with the stacks in which it was chosen. */
    subject.has_scripts = (subject.has_scripts || tui_page(tui)->subject.has_scripts) &&
                          (tab == VIEW_SOURCE || tab == VIEW_CALLERS);
    subject.script_file = NULL;
    while (tui->page_count > 1)
        page_drop(tui);
    if (tab)
        page_push(tui, tab, subject);
    tui_rebuild(tui, false);
}

void page_set_title(struct page *page, char *title)
{
    free(page->title);
    page->title = title;
}

/* Returns the nearest list that has rows in the direction of `step`, or MOST_LISTS. */
static size_t next_list(const struct page *page, size_t from, int step)
{
    size_t next = from + (size_t)step;
    while (next < MOST_LISTS && !page->lists[next].grid.count)
        next += (size_t)step;
    return MIN(next, MOST_LISTS);
}

static size_t list_in_focus(const struct page *page)
{
    size_t above = next_list(page, page->focus, -1),
           other = above < MOST_LISTS ? above : next_list(page, page->focus, 1);
    return !page->lists[page->focus].grid.count && other < MOST_LISTS ? other : page->focus;
}

struct list *page_list(struct page *page)
{
    return &page->lists[list_in_focus(page)];
}

const void *page_selected_row(const struct page *page)
{
    return list_selection(&page->lists[list_in_focus(page)]);
}

/* One selection runs through a page's lists. */
static void move_selection(struct page *page, long rows)
{
    size_t focus = page->focus = list_in_focus(page), next = next_list(page, focus, rows < 0 ? -1 : 1);
    if (list_move(&page->lists[focus], rows) || next == MOST_LISTS)
        return;
    page->focus = next;
    list_move(&page->lists[next], rows == -1 ? INT_MAX : -INT_MAX);
}

void page_show_ranks(struct tui *tui)
{
    uint64_t left = tui->rank.key;
    if (tui->rank.label)
        rank_choice_close(tui);
    while (tui->page_count > 1)
        page_drop(tui);
    page_open(tui, VIEW_RANKS, NO_SUBJECT);
    list_jump_to(tui_page(tui)->lists, left);
}

static void go_back(struct tui *tui, struct page *page)
{
    if (*page->filter && !page->view->searches) {
        *page->filter = '\0';
    } else if (tui->page_count > 1) {
        page_drop(tui);
    } else if (tui->rank.label && !tui->thread.pid) {
        page_show_ranks(tui);
    } else {
        tui->thread = (struct focus){0};
        tui->thread_label = NULL;
    }
    tui_rebuild(tui, false);
}

static void open_selection(struct tui *tui, struct page *page)
{
    struct subject subject = page->view->selection(tui, page);
    list_move(page_list(page), 0);
    if (subject.function != NONE)
        page_open(tui, VIEW_SOURCE, subject);
    else if (subject.entry)
        page_open(tui, VIEW_FUNCTIONS, subject);
}

void page_act(struct tui *tui, enum action action)
{
    struct page *page = tui_page(tui);
    struct list *list = page_list(page);
    if (action <= ACTION_LAST)
        tui->last_move = clock_now();
    if (page->view->act && page->view->act(tui, page, action))
        return;
    long screenful = MAX(list->area.height, 2);
    const long rows[] = {[ACTION_UP] = -1,
                         [ACTION_DOWN] = 1,
                         [ACTION_PAGE_UP] = -screenful,
                         [ACTION_PAGE_DOWN] = screenful,
                         [ACTION_FIRST] = -INT_MAX,
                         [ACTION_LAST] = INT_MAX};
    if (action == ACTION_LEFT || action == ACTION_RIGHT)
        list->grid.shift =
            MAX(list->grid.shift + (action == ACTION_LEFT ? -SIDEWAYS_STEP : SIDEWAYS_STEP), 0);
    else if (action == ACTION_FIRST || action == ACTION_LAST)
        list_move(list, rows[action]);
    else if (action <= ACTION_LAST)
        move_selection(page, rows[action]);
    else if (action == ACTION_OPEN)
        open_selection(tui, page);
    else if (action == ACTION_BACK)
        go_back(tui, page);
    else if (action == ACTION_HOTTEST && tui->profile.function_count)
        page_open(tui, VIEW_SOURCE, page->view->selection(tui, page));
}

static void click_heading(struct tui *tui, struct list *list, int column)
{
    for (size_t i = list->grid.shape->column_count; i-- > 0;) {
        if (list->grid.widths[i] && column >= grid_position(&list->grid, i)) {
            list_sort_by(list, i);
            tui_rebuild(tui, false);
            return;
        }
    }
}

void page_click(struct tui *tui, int row, int column)
{
    struct page *page = tui_page(tui);
    tui->last_move = clock_now();
    if (page->view->click && page->view->click(tui, page, row, column))
        return;
    for (size_t i = 0; i < MOST_LISTS; i++) {
        struct list *list = &page->lists[i];
        size_t index = list->top + (size_t)(row - list->area.top);
        if (!list->area.height || row < list->area.top - 1 || row >= list->area.top + list->area.height)
            continue;
        if (row < list->area.top) {
            click_heading(tui, list, column);
        } else if (index == list->selected && list == page_list(page) && list->follows_key) {
            page_act(tui, ACTION_OPEN);
        } else if (index < list->grid.count) {
            page->focus = i;
            list_select(list, index);
        }
        return;
    }
}

void page_apply_filter(struct tui *tui, bool next_match)
{
    struct page *page = tui_page(tui);
    struct list *list = page_list(page);
    if (!page->view->searches) {
        tui_rebuild(tui, false);
        return;
    }
    for (size_t step = next_match; *page->filter && step < list->grid.count + next_match; step++) {
        size_t index = (list->selected + step) % list->grid.count;
        if (grid_row_matches(&list->grid, list->grid.rows[index], page->filter)) {
            list_jump_to(list, list->order[index]);
            return;
        }
    }
}

void page_explain_emptiness(const struct tui *tui, const struct page *page, struct area area)
{
    const char *why =
        !query_run(tui->model).settings->rate_hz
            ? "Sampling is off (-F 0), so there are no functions or lines."
        : tui->profile.function_count && *page->filter ? "Nothing matches the filter. Esc clears it."
        : tui->profile.function_count ? "This code has no lines of your own. Build it with -g to see them."
        : tui->span == SPAN_RECENT    ? "No sample in the last 5 seconds. Press l for the whole run."
        : tui->thread.pid             ? "No sample of this thread is in scope. Press t to pick another."
        : page->subject.entry
            ? "No sample has fallen inside this entry's calls: they are too short or too few."
            : "No sample has been taken yet.";
    for (size_t i = tui->notes.count; !tui->profile.function_count && i-- > 0;)
        if (tui->notes.notes[i].explains_emptiness)
            why = tui->notes.notes[i].text;
    paint_prose(&area, area.height, ROLE_NOTE, why);
}

void page_draw_list(struct tui *tui, struct page *page, struct area area)
{
    if (page->lists->grid.count)
        list_draw(page->lists, area, true);
    else
        page_explain_emptiness(tui, page, area);
}

uint32_t tui_hottest_function(const struct tui *tui)
{
    const struct function_row *hottest = tui->profile.functions;
    for (size_t i = 1; i < tui->profile.function_count; i++)
        hottest = tui->profile.functions[i].cost_ns > hottest->cost_ns ? &tui->profile.functions[i] : hottest;
    return tui->profile.function_count ? (uint32_t)hottest->key : NONE;
}
