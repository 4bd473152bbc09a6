#include "ui/tui/state.h"

#include "base/clock.h"
#include "base/memory.h"
#include "ui/tui/keys.h"
#include "ui/tui/paint.h"

#include <curses.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#undef lines /* term.h's name for a capability */

/* Long enough for an arrow key's bytes over ssh, short enough for Esc to feel immediate. */
enum {
    ESCAPE_DELAY_MS = 40
};

bool tui_is_possible(struct error *error)
{
    int status;
    bool known = setupterm(NULL, STDOUT_FILENO, &status) == OK;
    bool capable = known && tigetstr("cup");
    if (known)
        del_curterm(cur_term);
    return capable || fail(error,
                           "this terminal (TERM=%s) cannot show the live view, so a report follows at the "
                           "end. Try TERM=xterm",
                           getenv("TERM") ?: "");
}

struct tui *tui_new(struct model *model)
{
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return NULL;
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    paint_init_colours();
    struct tui *tui = memory_zeroed(sizeof *tui);
    *tui = (struct tui){.model = model, .screen = screen, .focus = PANE_FUNCTIONS, .lower = PANE_FUNCTIONS};
    return tui;
}

static void forget_query(struct tui *tui)
{
    notes_done(&tui->notes);
    profile_done(&tui->whole);
    profile_done(&tui->chosen);
}

void tui_free(struct tui *tui)
{
    endwin();
    delscreen(tui->screen);
    forget_query(tui);
    for (int pane = 0; pane < PANE_COUNT; pane++)
        list_done(&tui->lists[pane]);
    free(tui->host_output);
    free(tui);
}

void tui_fill_lists(struct tui *tui)
{
    const struct profile *profile = tui->entry ? &tui->chosen : &tui->whole;
    list_set_rows(&tui->lists[PANE_ENTRIES], &entry_grid, tui->whole.entries, tui->whole.entry_count,
                  tui->whole.selected_ns);
    list_set_rows(&tui->lists[PANE_FUNCTIONS], &function_grid, profile->functions, profile->function_count,
                  profile->selected_ns);

    struct line_row *rows = profile->hot_lines;
    size_t count = tui->lower == PANE_LINES && !tui->function_label ? profile->hot_line_count : 0;
    for (size_t i = 0; tui->function_label && i < profile->function_count; i++) {
        if (profile->functions[i].key == tui->function) {
            rows = profile->functions[i].lines;
            count = profile->functions[i].line_count;
        }
    }
    profile_add_source_text(tui->model, rows, count);
    list_set_rows(&tui->lists[PANE_LINES], tui->function_label ? &function_line_grid : &hot_line_grid, rows,
                  count, profile->selected_ns);
}

void tui_query(struct tui *tui)
{
    forget_query(tui);
    profile_init(&tui->whole, tui->model, ALL_ENTRIES);
    if (tui->entry)
        profile_init(&tui->chosen, tui->model, tui->entry);
    notes_init(&tui->notes, tui->model, &tui->whole);
    tui_fill_lists(tui);

    /* Threads report their time in steps, which a shorter span would show as jumps. */
    if (tui->whole.wall_ns - tui->cpu_now.wall_ns > SECOND / 3) {
        tui->cpu_before = tui->cpu_now;
        tui->cpu_now = (struct cpu_reading){tui->whole.wall_ns, tui->whole.kernel_cpu_ns};
    }
}

void tui_update(struct tui *tui, const char *host_output, bool host_takes_keys)
{
    tui->host_takes_keys = host_takes_keys;
    if (!tui->paused) {
        free(tui->host_output);
        tui->host_output = host_output ? text_copy(host_output) : NULL;
        tui_query(tui);
    }
    tui_draw(tui);
}

enum tui_request tui_read_keys(struct tui *tui)
{
    for (int code; (code = getch()) != ERR;) {
        enum tui_request request = key_press(tui, code);
        if (request != TUI_STAY)
            return request;
        tui_draw(tui);
    }
    return TUI_STAY;
}

void tui_suspend(struct tui *tui)
{
    (void)tui;
    endwin();
}

void tui_resize(struct tui *tui)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
    tui_draw(tui);
}
