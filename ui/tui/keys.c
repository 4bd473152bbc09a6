#include "ui/tui/keys.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/query/run.h"
#include "ui/columns.h"
#include "ui/tui/console_pane.h"
#include "ui/tui/listing.h"
#include "ui/tui/overlay.h"
#include "ui/tui/pages.h"
#include "ui/tui/typing.h"

#include <curses.h>
#include <string.h>

/* While the user is typing, a letter that destroys something is likely to be part of a word. */
static bool seems_to_be_typing(const struct tui *tui)
{
    return tui->last_stray_key && clock_now() - tui->last_stray_key < SECOND;
}

static enum tui_request act_on_page(struct tui *tui, int code)
{
    static const struct {
        int code;
        enum action action;
    } actions[] = {
        {KEY_UP, ACTION_UP},         {'k', ACTION_UP},
        {KEY_DOWN, ACTION_DOWN},     {'j', ACTION_DOWN},
        {KEY_LEFT, ACTION_LEFT},     {KEY_RIGHT, ACTION_RIGHT},
        {KEY_PPAGE, ACTION_PAGE_UP}, {KEY_NPAGE, ACTION_PAGE_DOWN},
        {KEY_HOME, ACTION_FIRST},    {KEY_END, ACTION_LAST},
        {KEY_ESCAPE, ACTION_BACK},   {KEY_BACKSPACE, ACTION_BACK},
        {'H', ACTION_HOTTEST},       {'b', ACTION_TURN_OVER},
        {'\n', ACTION_OPEN},         {'\r', ACTION_OPEN},
        {KEY_ENTER, ACTION_OPEN},
    };
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (actions[i].code == code)
            page_act(tui, actions[i].action);
    return TUI_STAY;
}

static enum tui_request pick_view(struct tui *tui, int code)
{
    size_t step = code == KEY_BTAB ? page_tab_count(tui) - 1 : 1;
    page_switch_to_tab(tui, code >= '1' && code <= '9'
                                ? (size_t)(code - '1')
                                : (page_current_tab(tui) + step) % page_tab_count(tui));
    return TUI_STAY;
}

static enum tui_request sort(struct tui *tui, int code)
{
    (void)code;
    struct list *list = page_list(tui_page(tui));
    if (list->grid.shape)
        list_sort_by_next_column(list);
    tui_rebuild(tui, false);
    return TUI_STAY;
}

static enum tui_request start_filter(struct tui *tui, int code)
{
    (void)code;
    tui->mode = MODE_FILTER;
    if (*tui_page(tui)->filter && tui_page(tui)->view->searches)
        page_apply_filter(tui, true);
    return TUI_STAY;
}

static enum tui_request toggle_assembly(struct tui *tui, int code)
{
    (void)code;
    listing_toggle(tui);
    return TUI_STAY;
}

/* A page about a function that is now folded away has nothing left to show. */
static enum tui_request toggle_folding(struct tui *tui, int code)
{
    (void)code;
    tui->is_folded = !tui->is_folded;
    tui_rebuild(tui, false);
    uint32_t function = tui_page(tui)->subject.function;
    if (tui_shows(tui, VIEW_FLAME) || (function != NONE && !profile_function(&tui->profile, function))) {
        size_t tab = page_current_tab(tui);
        struct subject subject = {.entry = tui_page(tui)->subject.entry, .function = NONE};
        while (tui->page_count > 1)
            page_drop(tui);
        page_open(tui, tab, subject);
    }
    return TUI_STAY;
}

static enum tui_request pick_thread(struct tui *tui, int code)
{
    (void)code;
    if (!tui_shows(tui, VIEW_THREADS)) {
        page_open(tui, VIEW_THREADS, NO_SUBJECT);
        return TUI_STAY;
    }
    tui->thread = (struct focus){0};
    tui->thread_label = NULL;
    page_drop(tui);
    tui_rebuild(tui, false);
    return TUI_STAY;
}

static enum tui_request change_period(struct tui *tui, int code)
{
    struct run_facts run = query_run(tui->model);
    if (code == 'r' && run.has_ended) {
        tui_say(tui, text_copy("Profiling has ended, so the counts stay."));
        return TUI_STAY;
    }
    if (code == 'l' && !run.has_history) {
        tui_say(tui, text_copy("A recording holds only the totals."));
        return TUI_STAY;
    }
    if (code == 'l' && tui->rank.label) {
        tui_say(tui, text_copy("One rank's calls are known only for the whole run."));
        return TUI_STAY;
    }
    if (code == 'r' && !seems_to_be_typing(tui) && tui->reset_counts)
        tui->reset_counts(tui->reset_context);
    if (code == 'l')
        tui->span = tui->span == SPAN_WHOLE ? SPAN_RECENT : SPAN_WHOLE;
    tui->paused = code == ' ' && !tui->paused;
    if (!tui->paused)
        tui_refresh(tui, false);
    return TUI_STAY;
}

static void show_help(struct tui *tui)
{
    struct overlay *overlay = overlay_open(tui);
    for (const struct key_binding *key = key_bindings; key < key_bindings + key_binding_count; key++)
        overlay_add(overlay, text_format("%10s  %s", key->label, key->help));
    overlay_add(overlay, text_copy(""));
    for (const struct column *const *column = explained_columns; *column; column++)
        overlay_add(overlay, text_format("%-8s %s", (*column)->title, (*column)->help));
}

static enum tui_request show_overlay(struct tui *tui, int code)
{
    if (code == 'n')
        overlay_show_notes(tui);
    else if (code == 'i')
        overlay_show_details(tui);
    else
        show_help(tui);
    return TUI_STAY;
}

static enum tui_request enter_console(struct tui *tui, int code)
{
    if (!tui->console)
        tui_say(tui, text_copy("Only a host that mextop has started has its console here."));
    else
        tui->mode = MODE_CONSOLE;
    tui->console_is_whole = code == 'C' || !tui->host_runs;
    return TUI_STAY;
}

static enum tui_request save(struct tui *tui, int code)
{
    (void)code;
    typing_start_saving(tui);
    return TUI_STAY;
}

static enum tui_request open_other_view(struct tui *tui, int code)
{
    while (tui->page_count > 1)
        page_drop(tui);
    for (enum view_id id = 0; tui->views[id]; id++)
        if (strchr(tui->views[id]->keys ?: "", code))
            page_open(tui, id, NO_SUBJECT);
    return TUI_STAY;
}

/* The key goes from the script to the lists of all scripts' lines and functions, and back. */
static enum tui_request open_script(struct tui *tui, int code)
{
    (void)code;
    bool has_text = tui->profile.script.line_count || tui_shows(tui, VIEW_SCRIPT_LISTS);
    enum view_id id = !query_run(tui->model).has_script_samples  ? VIEW_SCRIPT_CALLS
                      : tui_shows(tui, VIEW_SCRIPT) || !has_text ? VIEW_SCRIPT_LISTS
                                                                 : VIEW_SCRIPT;
    while (tui->page_count > 1)
        page_drop(tui);
    page_open(tui, id, NO_SUBJECT);
    return TUI_STAY;
}

static enum tui_request open_ranks(struct tui *tui, int code)
{
    (void)code;
    page_show_ranks(tui);
    return TUI_STAY;
}

static enum tui_request quit(struct tui *tui, int code)
{
    (void)code;
    if (!tui->host_runs)
        return TUI_QUIT;
    tui->mode = MODE_QUITTING;
    return TUI_STAY;
}

static bool has_way_back(struct tui *tui)
{
    return tui->page_count > 1 || *tui_page(tui)->filter || tui->thread.pid || tui->rank.label;
}

static bool is_in_listing(struct tui *tui)
{
    return tui_page(tui)->view->searches;
}

static bool has_assembly(struct tui *tui)
{
    return is_in_listing(tui) && !tui_shows(tui, VIEW_SCRIPT);
}

static bool is_in_tree(struct tui *tui)
{
    return tui_shows(tui, VIEW_TREE);
}

static bool is_folded(struct tui *tui)
{
    return tui->is_folded;
}

static bool can_sort(struct tui *tui)
{
    const struct grid *grid = &page_list(tui_page(tui))->grid;
    return grid->shape && grid->sort != AS_GIVEN;
}

static bool has_console(struct tui *tui)
{
    return tui->console;
}

static bool has_two_builds(struct tui *tui)
{
    for (size_t i = 0; i < tui->profile.entry_count; i++)
        if (tui->profile.entries[i].label != tui->profile.entries[i].entry.name)
            return !tui_shows(tui, VIEW_BUILDS);
    return false;
}

static bool has_gpu_news(struct tui *tui)
{
    return !tui_shows(tui, VIEW_GPU) && page_tab_count(tui) > VIEW_GPU;
}

static bool has_script(struct tui *tui)
{
    struct run_facts run = query_run(tui->model);
    return (run.has_script_samples || run.settings->callers) && !tui_shows(tui, VIEW_SCRIPT_CALLS);
}

static bool has_ranks(struct tui *tui)
{
    return (tui->profile.ranks.count || tui->rank.label) && !tui_shows(tui, VIEW_RANKS);
}

static bool has_heap(struct tui *tui)
{
    return query_run(tui->model).settings->heap && !tui_shows(tui, VIEW_HEAP);
}

static bool has_problems(struct tui *tui)
{
    struct run_facts run = query_run(tui->model);
    return (run.settings->check || run.crash.facts.signal) && !tui_shows(tui, VIEW_PROBLEMS);
}

static bool is_live(struct tui *tui)
{
    return !query_run(tui->model).has_ended;
}

const struct key_binding key_bindings[] = {
    {{'q'}, "q", "quit", "quit; asks first if a launched host still runs", quit, NULL},
    {{'?', KEY_F(1)}, "?", "help", "this help", show_overlay, NULL},
    {{'\n', '\r', KEY_ENTER},
     "Enter",
     "open",
     "drill in: entry, function, line, instruction; zoom the flame graph",
     act_on_page,
     NULL},
    {{KEY_ESCAPE, KEY_BACKSPACE}, "Esc", "back", "clear the filter, or go back", act_on_page, has_way_back},
    {{'\t', KEY_BTAB, '1', '2', '3', '4', '5', '6', '7', '8', '9'},
     "Tab 1-9",
     NULL,
     "pick a view, about what is selected",
     pick_view,
     NULL},
    {{KEY_UP, KEY_DOWN, 'j', 'k', KEY_PPAGE, KEY_NPAGE, KEY_HOME, KEY_END},
     "Up Down",
     NULL,
     "move; also j, k, PgUp, PgDn, Home, End and the mouse",
     act_on_page,
     NULL},
    {{KEY_RIGHT, KEY_LEFT},
     "Left Right",
     "fold",
     "fold and unfold the tree; elsewhere scroll sideways",
     act_on_page,
     is_in_tree},
    {{'b'}, "b", "bottom-up", "turn the tree over: top-down or bottom-up", act_on_page, is_in_tree},
    {{'a'}, "a", "source/asm", "switch between source and assembly", toggle_assembly, has_assembly},
    {{'H'}, "H", "hottest", "go to the hottest line", act_on_page, is_in_listing},
    {{'d'}, "d", "diff", "compare two builds of an entry", open_other_view, has_two_builds},
    {{'u'},
     "u",
     "script",
     "the script with its times; again for all lines and functions",
     open_script,
     has_script},
    {{'R'}, "R", "ranks", "a job's ranks or workers; Enter shows one alone", open_ranks, has_ranks},
    {{'p'}, "p", "problems", "a crash, and memory errors with --check", open_other_view, has_problems},
    {{'m'}, "m", "heap", "allocations and leaks, with --heap", open_other_view, has_heap},
    {{'g', '0'}, "g", "GPU", "kernels, copies and CUDA calls", open_other_view, has_gpu_news},
    {{'c'},
     "c",
     "console",
     "give the keyboard to the host; Ctrl-] takes it back",
     enter_console,
     has_console},
    {{'C'}, "C", NULL, "the same, on the whole screen", enter_console, NULL},
    {{'f'},
     "f",
     "unfold",
     "list the functions inside libraries, or fold them again",
     toggle_folding,
     is_folded},
    {{'/'}, "/", "filter", "filter the rows; in source and assembly, find the next", start_filter, NULL},
    {{'s'}, "s", "sort", "sort by the next column", sort, can_sort},
    {{'l'}, "l", "last 5 s", "show the last 5 seconds, or the whole run", change_period, is_live},
    {{'w'}, "w", "save", "save a recording, or any other output", save, NULL},
    {{'t'}, "t", "thread", "pick a thread or a process; twice for all again", pick_thread, NULL},
    {{'i'}, "i", "info", "the selection's whole name, file and figures", show_overlay, NULL},
    {{' '}, "Space", "pause", "pause the display; profiling goes on", change_period, is_live},
    {{'r'}, "r", "reset", "reset the counts, for the reports too", change_period, is_live},
    {{'n'}, "n", "notes", "all notes and warnings", show_overlay, NULL},
};

const size_t key_binding_count = COUNT_OF(key_bindings);

static enum tui_request answer_quit(struct tui *tui, int code)
{
    if (code == 'e' && !seems_to_be_typing(tui))
        return TUI_END_HOST;
    if (code == 'k' || code == 'q' || key_is_enter(code))
        return TUI_QUIT;
    tui->mode = MODE_VIEW;
    tui->last_stray_key = code == KEY_ESCAPE ? 0 : clock_now();
    return TUI_STAY;
}

/* Pasted text is never taken for keys. With a host's prompt on the screen, it is meant for that. */
static bool take_paste(struct tui *tui, int code)
{
    bool is_mark = code == KEY_PASTE_START || code == KEY_PASTE_END;
    tui->is_pasting = is_mark ? code == KEY_PASTE_START : tui->is_pasting && code != KEY_ESCAPE;
    if (tui->is_pasting && tui->mode == MODE_VIEW && tui->host_runs)
        enter_console(tui, 'c');
    return is_mark || (tui->is_pasting && tui->mode != MODE_CONSOLE && !typing_is_on(tui));
}

enum tui_request key_press(struct tui *tui, int code)
{
    if (code == KEY_RESIZE || take_paste(tui, code))
        return TUI_STAY;
    tui_say(tui, NULL);
    if (tui->mode == MODE_CONSOLE && code != KEY_LEAVE_CONSOLE && tui->host_runs) {
        console_pane_send_key(tui->console, code);
        return TUI_STAY;
    }
    if (tui->mode == MODE_QUITTING)
        return answer_quit(tui, code);
    if ((typing_is_on(tui) && typing_press(tui, code)) ||
        (tui->mode == MODE_OVERLAY && overlay_scroll(tui, code)))
        return TUI_STAY;
    if (tui->mode != MODE_VIEW) {
        overlay_close(tui);
        if (code != 'q')
            return TUI_STAY;
    }
    for (const struct key_binding *binding = key_bindings; binding < key_bindings + key_binding_count;
         binding++)
        for (const int *known = binding->codes; *known; known++)
            if (*known == code)
                return binding->act(tui, code);
    if (tui->host_runs && code > ' ' && code < KEY_MIN) {
        tui->last_stray_key = clock_now();
        tui_say(tui, text_copy("To type at the host's prompt, press c first."));
    }
    return TUI_STAY;
}
