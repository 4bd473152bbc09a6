#include "ui/cli/live.h"

#include "base/clock.h"
#include "base/file.h"
#include "ui/tui/tui.h"

#include <poll.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#define REFRESH_INTERVAL (500 * MILLISECOND)
#define FIRST_REFRESH (150 * MILLISECOND)

enum {
    CONTROL_BRACKET = 0x1d
};

static void step_and_save(struct run *run, int input, uint64_t wait_ns, int *input_events)
{
    *input_events = run_step(run, input, wait_ns);
    if (!run_is_profiling(run))
        run_write_outputs(run);
}

/* Gives the host the keyboard until it ends or, if `can_return`, until Ctrl-] is pressed. */
static void lend_keyboard(struct run *run, bool can_return)
{
    struct termios saved, raw;
    bool is_terminal = tcgetattr(STDIN_FILENO, &saved) == 0;
    raw = saved;
    cfmakeraw(&raw);
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    console_show(&run->console);

    for (int input = STDIN_FILENO, events; run_has_host(run) && !(can_return && run->told_to_leave);) {
        step_and_save(run, input, SECOND, &events);
        char keys[1024];
        ssize_t count = events ? read(input, keys, sizeof keys) : 0;
        if (events && count <= 0)
            input = -1;
        const char *escape = can_return && count > 0 ? memchr(keys, CONTROL_BRACKET, (size_t)count) : NULL;
        if (count > 0)
            file_write(run->console.master, keys, (size_t)(escape ? escape - keys : count));
        if (escape)
            break;
    }
    console_show(&run->console);
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &saved);
}

static void visit_console(struct run *run, struct tui *tui)
{
    tui_suspend(tui);
    dprintf(STDOUT_FILENO, "[mextop: the keyboard is the host's; Ctrl-] returns to the view]\n");
    lend_keyboard(run, true);
    console_hide(&run->console);
    dprintf(STDOUT_FILENO, "\n");
    run->resized = true;
}

static void refresh_view(struct run *run, struct tui *tui)
{
    AUTO_FREE char *output = run->console.spool >= 0 ? console_recent_output(&run->console) : NULL;
    if (run_is_profiling(run))
        run->model.latest = clock_now();
    tui_update(tui, output, run_has_host(run));
}

static void show_view(struct run *run, struct tui *tui)
{
    uint64_t next_refresh = clock_now() + FIRST_REFRESH;
    refresh_view(run, tui);
    while (!run->told_to_leave && !run->never_started) {
        int events;
        bool was_profiling = run_is_profiling(run);
        step_and_save(run, STDIN_FILENO, clock_between(clock_now(), next_refresh), &events);
        enum tui_request request = events & (POLLHUP | POLLERR | POLLNVAL) ? TUI_QUIT
                                   : events                                ? tui_read_keys(tui)
                                                                           : TUI_STAY;
        if (request == TUI_QUIT)
            return;
        if (request == TUI_CONSOLE)
            visit_console(run, tui);
        if (run->resized)
            tui_resize(tui);
        run->resized = false;
        if (clock_now() >= next_refresh || was_profiling != run_is_profiling(run)) {
            refresh_view(run, tui);
            next_refresh = clock_now() + REFRESH_INTERVAL;
        }
    }
}

void live_run(struct run *run)
{
    /* A refusal should not flash a screen. */
    while (run_is_profiling(run) && !run->model.processes.count)
        run_step(run, -1, SECOND);
    struct tui *tui = run->never_started ? NULL : tui_new(&run->model);
    if (tui) {
        show_view(run, tui);
        tui_free(tui);
    }

    if (!run->stop_at)
        run_stop_profiling(run);
    while (run_is_profiling(run))
        run_step(run, -1, SECOND);
    run_write_outputs(run);
    console_show(&run->console);
    run_print_results(run);
    if (run_has_host(run) && !run->model.exit.known && !run->told_to_leave)
        fputs("\nmextop: profiling is off. The host runs on, and has the keyboard until it exits.\n", stderr);
    if (run_has_host(run))
        lend_keyboard(run, false);
}
