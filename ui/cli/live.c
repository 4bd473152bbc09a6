#include "ui/cli/live.h"

#include "base/clock.h"
#include "base/file.h"
#include "profile/query/run.h"
#include "ui/tui/tui.h"

#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define REFRESH_INTERVAL (500 * MILLISECOND)
#define FIRST_REFRESH (30 * MILLISECOND)   /* Each later one waits twice as long, up to that interval. */
#define OUTPUT_INTERVAL (20 * MILLISECOND) /* A host that prints without pause must not cost a CPU. */
#define GRACE_BEFORE_SIGKILL (3 * SECOND)

/* The tracer may tell of its end before it has been reaped. */
static bool host_is_alive(const struct run *run)
{
    return run_has_host(run) && !query_run(run->model).exit.known;
}

static void refresh_view(struct run *run, struct tui *tui)
{
    if (run_is_profiling(run))
        collector_set_time(run->collector, clock_now());
    tui_update(tui, host_is_alive(run));
}

static void follow_terminal(struct run *run, struct tui *tui)
{
    if (run->suspended)
        tui_suspend(tui);
    if (run->resized)
        tui_resize(tui);
    run->suspended = run->resized = false;
}

static enum tui_request show_view(struct run *run, struct tui *tui)
{
    uint64_t interval = FIRST_REFRESH, next_refresh = clock_now() + interval, next_output = 0;
    refresh_view(run, tui);
    enum tui_request request = TUI_STAY;
    while (request == TUI_STAY && !run->told_to_leave && !run->never_started) {
        uint64_t now = clock_now();
        bool was_profiling = run_is_profiling(run), had_host = host_is_alive(run),
             resting = now < next_output;
        struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {resting ? -1 : run->console->news, POLLIN, 0}};
        run_step(run, sources, COUNT_OF(sources),
                 clock_between(now, resting ? MIN(next_output, next_refresh) : next_refresh));
        if (sources[0].revents & (POLLHUP | POLLERR | POLLNVAL)) {
            run_note_hang_up(run);
            request = TUI_QUIT;
        } else if (sources[0].revents) {
            request = tui_read_keys(tui);
        }
        follow_terminal(run, tui);
        if (sources[1].revents) {
            eventfd_read(run->console->news, &(eventfd_t){0});
            uint64_t start = clock_now();
            tui_show_new_output(tui);
            next_output = start + MAX(OUTPUT_INTERVAL, 10 * (clock_now() - start));
        }
        if (!run_is_profiling(run))
            run_write_outputs(run);
        if (clock_now() >= next_refresh || was_profiling != run_is_profiling(run) ||
            had_host != host_is_alive(run)) {
            refresh_view(run, tui);
            interval = MIN(2 * interval, REFRESH_INTERVAL);
            next_refresh = clock_now() + interval;
        }
    }
    return request;
}

/* An interpreter may put SIGTERM off until its extension returns. */
static void end_host(struct run *run)
{
    run->told_to_leave = true;
    kill(-query_run(run->model).pid, SIGTERM);
    for (uint64_t end = clock_now() + GRACE_BEFORE_SIGKILL; run_has_host(run) && clock_now() < end;)
        run_step(run, NULL, 0, clock_between(clock_now(), end));
    if (run_has_host(run))
        kill(query_run(run->model).pid, SIGKILL);
    while (run_has_host(run))
        run_step(run, NULL, 0, SECOND);
}

static void reset_counts(void *collector)
{
    collector_reset(collector);
}

void live_run(struct run *run)
{
    /* A refusal should not flash a screen. */
    while (run_is_profiling(run) && !query_run(run->model).has_process)
        run_step(run, NULL, 0, SECOND);
    struct tui *tui = run->never_started ? NULL : tui_new(run->model);
    bool hides_report = false, has_odd_modes = false;
    if (tui) {
        tui_allow_reset(tui, reset_counts, run->collector);
        if (run->console->master >= 0)
            tui_add_console(tui, run->console->master, run->console->spool);
        run->has_screen = true;
        enum tui_request request = show_view(run, tui);
        run->has_screen = false;
        hides_report = tui_host_has_whole_screen(tui);
        has_odd_modes = tui_host_has_odd_modes(tui);
        tui_free(tui);
        if (request == TUI_END_HOST && run_has_host(run))
            end_host(run);
    }

    if (!run->stop_at)
        run_stop_profiling(run);
    while (run_is_profiling(run))
        run_step(run, NULL, 0, SECOND);
    run_write_outputs(run);
    bool hands_over = host_is_alive(run) && !run->told_to_leave;
    if (!hands_over || !hides_report)
        console_show(run->console);
    AUTO_FREE char *rescue = has_odd_modes && !hands_over ? tui_rescue_sequence(hides_report) : text_copy("");
    file_write(STDOUT_FILENO, rescue, strlen(rescue));
    if (hands_over)
        fputs("\n", stderr); /* This ends the line of the host's prompt. */
    run_print_results(run);
    if (hands_over)
        fputs("mextop: profiling is off. The host runs on, and has the keyboard until it exits.\n", stderr);
    console_show(run->console);
}
