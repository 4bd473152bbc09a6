#include "ui/tui/keys.h"

#include "base/memory.h"

#include <curses.h>
#include <limits.h>

enum {
    KEY_ESCAPE = 27
};

static enum tui_request move_selection(struct tui *tui, int code)
{
    struct list *list = &tui->lists[tui->focus];
    bool up = code == KEY_UP || code == 'k' || code == KEY_PPAGE || code == KEY_HOME;
    long rows = code == KEY_HOME || code == KEY_END      ? INT_MAX
                : code == KEY_PPAGE || code == KEY_NPAGE ? list->page
                                                         : 1;
    list_move(list, up ? -rows : rows);
    return TUI_STAY;
}

static void show_pane(struct tui *tui, enum pane pane, const struct function_row *function)
{
    tui->focus = pane;
    if (pane == PANE_ENTRIES)
        return;
    tui->lower = pane;
    tui->function_label = function ? function->label : NULL;
    tui->function = function ? function->key : 0;
    list_rewind(&tui->lists[PANE_LINES]);
    tui_fill_lists(tui);
}

static enum tui_request pick_pane(struct tui *tui, int code)
{
    int step = code == KEY_BTAB ? PANE_COUNT - 1 : 1;
    show_pane(tui,
              (enum pane)(code >= '1' && code <= '9' ? code - '1' : ((int)tui->focus + step) % PANE_COUNT),
              NULL);
    return TUI_STAY;
}

static void choose_entry(struct tui *tui, const struct entry_row *row)
{
    tui->entry = row ? row->entry.id : ALL_ENTRIES;
    tui->entry_label = row ? row->label : NULL;
    list_rewind(&tui->lists[PANE_FUNCTIONS]);
    tui_query(tui);
}

static enum tui_request drill_in(struct tui *tui, int code)
{
    (void)code;
    const void *row = list_selection(&tui->lists[tui->focus]);
    list_move(&tui->lists[tui->focus], 0);
    if (row && tui->focus == PANE_ENTRIES) {
        choose_entry(tui, row);
        show_pane(tui, PANE_FUNCTIONS, NULL);
    } else if (row && tui->focus == PANE_FUNCTIONS) {
        show_pane(tui, PANE_LINES, row);
    }
    return TUI_STAY;
}

static enum tui_request go_back(struct tui *tui, int code)
{
    (void)code;
    if (tui->lower == PANE_LINES) {
        show_pane(tui, PANE_FUNCTIONS, NULL);
    } else if (tui->entry) {
        choose_entry(tui, NULL);
        show_pane(tui, PANE_ENTRIES, NULL);
    }
    return TUI_STAY;
}

static enum tui_request sort(struct tui *tui, int code)
{
    (void)code;
    list_sort_by_next_column(&tui->lists[tui->focus]);
    tui_fill_lists(tui);
    return TUI_STAY;
}

static enum tui_request pause_display(struct tui *tui, int code)
{
    (void)code;
    tui->paused = !tui->paused;
    if (!tui->paused)
        tui_query(tui);
    return TUI_STAY;
}

static enum tui_request show_overlay(struct tui *tui, int code)
{
    tui->overlay = code == 'n' ? OVERLAY_NOTES : OVERLAY_HELP;
    return TUI_STAY;
}

static enum tui_request leave(struct tui *tui, int code)
{
    (void)tui;
    return code == 'c' ? TUI_CONSOLE : TUI_QUIT;
}

const struct key_binding key_bindings[] = {
    {{'q'}, "q", "quit", "quit; the host runs on", leave, false},
    {{'?', KEY_F(1)}, "?", "help", "this help", show_overlay, false},
    {{'\t', KEY_BTAB, '1', '2', '3'},
     "Tab",
     "view",
     "next view; or 1 entries, 2 functions, 3 lines",
     pick_pane,
     false},
    {{'\n', '\r', KEY_ENTER},
     "Enter",
     "open",
     "an entry's functions, or a function's lines",
     drill_in,
     false},
    {{KEY_ESCAPE, KEY_BACKSPACE}, "Esc", "back", "go back", go_back, false},
    {{'s'}, "s", "sort", "sort by the next column", sort, false},
    {{'c'}, "c", "console", "give the keyboard to the host; Ctrl-] takes it back", leave, true},
    {{' '}, "Space", "pause", "pause the display; profiling goes on", pause_display, false},
    {{'n'}, "n", "notes", "all notes and warnings", show_overlay, false},
    {{KEY_UP, KEY_DOWN, 'j', 'k'}, "Up Down j k", NULL, "move", move_selection, false},
    {{KEY_PPAGE, KEY_NPAGE, KEY_HOME, KEY_END},
     "PgUp PgDn Home End",
     NULL,
     "move further",
     move_selection,
     false},
};

const size_t key_binding_count = COUNT_OF(key_bindings);

bool key_is_available(const struct tui *tui, const struct key_binding *binding)
{
    return !binding->needs_console || tui->host_takes_keys;
}

enum tui_request key_press(struct tui *tui, int code)
{
    if (code == KEY_RESIZE)
        return TUI_STAY;
    if (tui->overlay && code != 'q') {
        tui->overlay = OVERLAY_NONE;
        return TUI_STAY;
    }
    for (const struct key_binding *binding = key_bindings; binding < key_bindings + key_binding_count;
         binding++)
        for (const int *known = binding->codes; *known; known++)
            if (*known == code && key_is_available(tui, binding))
                return binding->act(tui, code);
    return TUI_STAY;
}
