#include "ui/tui/tui.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "ui/tui/console_pane.h"
#include "ui/tui/keys.h"
#include "ui/tui/mouse.h"
#include "ui/tui/overlay.h"
#include "ui/tui/pages.h"
#include "ui/tui/screen.h"
#include "ui/tui/views/table.h"

#include <curses.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

/* term.h takes these names for capabilities. */
#undef lines
#undef columns

/* This is long enough for an arrow key's bytes over ssh, and short enough for Esc to feel immediate. */
enum {
    ESCAPE_DELAY_MS = 25
};

/* Rows keep their order for this long after the user has moved. */
#define HOLD_STILL (4 * SECOND)

#define SYSTEM_TERMINALS "/etc/terminfo:/lib/terminfo:/usr/share/terminfo:"

/* A bundled ncurses does not know where this system describes its terminals. A host must not inherit that. */
static void forget_system_terminals(const bool *were_added)
{
    if (*were_added)
        unsetenv("TERMINFO_DIRS");
}

#define WITH_SYSTEM_TERMINALS \
    CLEANUP(forget_system_terminals) \
    const bool were_added = !getenv("TERMINFO_DIRS") && setenv("TERMINFO_DIRS", SYSTEM_TERMINALS, true) == 0

bool tui_is_possible(struct error *error)
{
    WITH_SYSTEM_TERMINALS;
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

char *tui_rescue_sequence(bool has_whole_screen)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    WITH_SYSTEM_TERMINALS;
    int status;
    if (setupterm(NULL, STDOUT_FILENO, &status) != OK)
        return text_copy("");
    char *sequence = text_copy(tigetstr("kmous") ? TUI_MOUSE_OFF : "");
    for (size_t i = 0; i < COUNT_OF(capabilities) - !has_whole_screen; i++) {
        AUTO_FREE char *shorter = sequence;
        const char *more = tigetstr(capabilities[i]) ?: "";
        const char *delay = strstr(more, "$<") ?: more + strlen(more);
        sequence = text_format("%s%.*s", shorter, (int)(delay - more), more);
    }
    del_curterm(cur_term);
    return sequence;
}

/* A large profile's arrays are made anew for each key, and fresh pages would cost more than the sums. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

/* Ctrl-S would block this process, which also keeps the recording. */
static void take_single_keys(void)
{
    struct termios modes;
    noraw();
    cbreak();
    if (tcgetattr(STDIN_FILENO, &modes) == 0) {
        modes.c_iflag &= ~(tcflag_t)IXON;
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
        def_prog_mode();
    }
}

static void start_over(struct tui *tui, struct model *model)
{
    while (tui->page_count)
        page_drop(tui);
    tui->model = model;
    tui->span = SPAN_WHOLE;
    tui->thread = (struct focus){0};
    tui->thread_label = NULL;
    tui->newest_rebuild = 0;
    tui->last_move = 0;
    tui->paused = false;
    page_push(tui, VIEW_OVERVIEW, NO_SUBJECT);
    tui_refresh(tui, false);
}

static void forget_rank(struct tui *tui)
{
    free(tui->rank.label);
    free(tui->rank.pids);
    tui->rank = (struct chosen_rank){0};
}

void tui_show_model(struct tui *tui, struct model *model)
{
    if (tui->rank.pids)
        forget_rank(tui);
    start_over(tui, model);
}

void tui_allow_opening_tasks(struct tui *tui, struct job_hooks hooks)
{
    tui->job_hooks = hooks;
}

struct tui *tui_new(struct model *model)
{
    WITH_SYSTEM_TERMINALS;
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return NULL;
    noecho();
    nonl();
    take_single_keys();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    paint_init();
    mouse_init();
    mouse_enable(true);
    keep_freed_memory();
    struct tui *tui = memory_zeroed(sizeof *tui);
    tui->model = model;
    tui->screen = screen;
    tui->is_folded = !query_run(model).settings->view.unfold;
    tui->views = view_table;
    tui->draw_now = screen_draw;
    tui->start_over = start_over;
    page_push(tui, VIEW_OVERVIEW, NO_SUBJECT);
    return tui;
}

void tui_allow_reset(struct tui *tui, void (*reset_counts)(void *context), void *context)
{
    tui->reset_counts = reset_counts;
    tui->reset_context = context;
}

void tui_add_console(struct tui *tui, int master, int spool)
{
    tui->console = console_pane_new(master, spool);
}

bool tui_host_has_whole_screen(const struct tui *tui)
{
    return tui->console && console_pane_wants_whole_screen(tui->console);
}

bool tui_host_has_odd_modes(const struct tui *tui)
{
    return tui->console && console_pane_has_odd_modes(tui->console);
}

void tui_free(struct tui *tui)
{
    mouse_enable(false);
    endwin();
    delscreen(tui->screen);
    while (tui->page_count)
        page_drop(tui);
    overlay_close(tui);
    tui_forget_profile(tui);
    period_done(&tui->period);
    console_pane_free(tui->console);
    forget_rank(tui);
    free(tui->message);
    free(tui);
}

/* The host gets every key, Ctrl-C too, and the terminal's own selection with the mouse. */
static void match_input_to_mode(struct tui *tui, enum mode before)
{
    if ((tui->mode == MODE_CONSOLE) == (before == MODE_CONSOLE))
        return;
    mouse_enable(tui->mode != MODE_CONSOLE);
    if (tui->mode == MODE_CONSOLE)
        raw();
    else
        take_single_keys();
}

static void open_on_new_crash(struct tui *tui)
{
    struct crash_facts crash = query_run(tui->model).crash.facts;
    if (crash.signal == tui->shown_crash.signal && crash.has_survived == tui->shown_crash.has_survived)
        return;
    tui->shown_crash = crash;
    if (!tui_shows(tui, VIEW_PROBLEMS))
        page_open(tui, VIEW_PROBLEMS, NO_SUBJECT);
}

static bool has_just_moved(const struct tui *tui)
{
    return clock_now() - tui->last_move < HOLD_STILL;
}

bool tui_holds_still(const struct tui *tui)
{
    return tui->paused || (has_just_moved(tui) && tui->pages[tui->page_count - 1].view->freezes_in_use);
}

void tui_update(struct tui *tui, bool host_runs)
{
    enum mode before = tui->mode;
    if (tui->host_runs && !host_runs && (tui->mode == MODE_CONSOLE || tui->mode == MODE_QUITTING))
        tui->mode = MODE_VIEW;
    match_input_to_mode(tui, before);
    tui->host_runs = host_runs;
    if (!tui_holds_still(tui))
        tui_refresh(tui, has_just_moved(tui));
    open_on_new_crash(tui);
    tui_show_new_output(tui);
}

void tui_show_new_output(struct tui *tui)
{
    if (tui->console)
        console_pane_catch_up(tui->console);
    screen_draw(tui);
}

enum tui_request tui_read_keys(struct tui *tui)
{
    if (tui->frames_revision != query_frames_revision(tui->model))
        tui_rebuild(tui, false);
    for (int code; (code = getch()) != ERR;) {
        enum mode before = tui->mode;
        enum tui_request request = mouse_is_report(code) ? mouse_handle(tui, code) : key_press(tui, code);
        if (request != TUI_STAY)
            return request;
        match_input_to_mode(tui, before);
        /* The host's echo will draw what it is typed. */
        if (tui->mode != MODE_CONSOLE || before != MODE_CONSOLE)
            screen_draw(tui);
    }
    return TUI_STAY;
}

void tui_suspend(struct tui *tui)
{
    sigset_t stop, before;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    mouse_enable(false);
    raise(SIGTSTP); /* ncurses' handler restores the terminal around the stop. */
    sigprocmask(SIG_UNBLOCK, &stop, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    mouse_enable(tui->mode != MODE_CONSOLE);
    tui_resize(tui);
}

void tui_resize(struct tui *tui)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    if (tui->console)
        console_pane_match_screen(tui->console);
    clearok(curscr, true);
    tui_rebuild(tui, true);
    screen_draw(tui);
}
