#include "base/clock.h"
#include "profile/query/run.h"
#include "ui/cli/allow.h"
#include "ui/cli/complain.h"
#include "ui/cli/doctor.h"
#include "ui/cli/explain.h"
#include "ui/cli/live.h"
#include "ui/cli/replay.h"
#include "ui/cli/stack.h"
#include "ui/cli/viewer.h"
#include "ui/tui/tui.h"

#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <sys/prctl.h>
#include <termios.h>
#include <unistd.h>

/* MATLAB can leave the terminal raw and with no echo. */
static void restore_terminal(const struct run *run, const struct termios *before)
{
    struct termios now;
    struct run_facts facts = query_run(run->model);
    if (facts.has_interpreter && facts.exit.known && tcgetpgrp(STDIN_FILENO) == getpgrp() &&
        tcgetattr(STDIN_FILENO, &now) == 0 && before->c_lflag & ~now.c_lflag & (ECHO | ICANON))
        tcsetattr(STDIN_FILENO, TCSADRAIN, before);
}

static void batch_run(struct run *run, const struct termios *terminal)
{
    while (run_is_profiling(run) && !run->attached)
        run_step(run, NULL, 0, SECOND);
    if (run->attached && !run->options->quiet)
        fprintf(stderr, "mextop: attached to process %d. Ctrl-C lets go and prints the report.\n",
                query_run(run->model).pid);
    while (run_is_profiling(run))
        run_step(run, NULL, 0, SECOND);
    if (run->options->tracer.command)
        restore_terminal(run, terminal);
    run_write_outputs(run);
    run_print_results(run);
    while (run_has_host(run))
        run_step(run, NULL, 0, SECOND);
}

/* If one is closed, a file of ours would take its number, and be written to as if it were that stream. A
 * launched host finds them closed, as they were. */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

static bool wants_live_view(const struct options *options)
{
    if (options->batch || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return false;
    struct error error;
    if (tui_is_possible(&error))
        return true;
    complain(&error);
    return false;
}

static int run_to_the_end(struct run *run, bool live)
{
    struct termios terminal = {0};
    tcgetattr(STDIN_FILENO, &terminal);
    struct error error;
    bool started = run_start(run, live, &error);
    if (!started)
        complain(&error);
    else if (live)
        live_run(run);
    else
        batch_run(run, &terminal);
    int status = started ? run_exit_status(run) : EXIT_MEXTOP_FAILED;
    run_done(run);
    return status;
}

static int be_view(struct host_fate *fate, void *context)
{
    struct run *run = context;
    run->fate = fate;
    prctl(PR_SET_NAME, "mextop-view"); /* Signals for the host go to the one process named mextop. */
    return run_to_the_end(run, true);
}

static int profile_host(struct options *options)
{
    bool is_live = wants_live_view(options);
    char *const *command = options->tracer.command;
    struct error error;
    CLEANUP(relay_free) struct relay *relay = command ? relay_new(command, &error) : NULL;
    CLEANUP(console_done) struct console console = NO_CONSOLE;
    if (command && (!relay || (is_live && !console_init(&console, &error)))) {
        complain(&error);
        return EXIT_MEXTOP_FAILED;
    }
    if (relay)
        relay_instruct_tracer(relay, &options->tracer);
    struct run run = {.options = options,
                      .console = &console,
                      .fate = &(struct host_fate){0},
                      .relay = is_live ? NULL : relay};
    return is_live ? guardian_run(&console, relay, be_view, &run) : run_to_the_end(&run, false);
}

static int run_command(int count, char **arguments)
{
    /* Only the character set follows the locale. Numbers are read and written with a point everywhere. */
    setlocale(LC_CTYPE, "");
    reserve_standard_streams();
    if (count == 3 && strcmp(arguments[1], "doctor") == 0 && strcmp(arguments[2], DOCTOR_TEST_PROGRAM) == 0)
        doctor_be_test_program();
    struct error error;
    CLEANUP(options_done) struct options options;
    if (!options_parse(&options, count, arguments, &error)) {
        complain(&error);
        return EXIT_MEXTOP_FAILED;
    }
    /* A write that would cause it fails instead. A launched host must not inherit that. */
    if (options.action == ACTION_VIEW || options.action == ACTION_REPORT || options.action == ACTION_DIFF)
        signal(SIGXFSZ, SIG_IGN);
    switch (options.action) {
    case ACTION_PROFILE:
        return profile_host(&options);
    case ACTION_ALLOW:
        return allow_and_run(options.run.command);
    case ACTION_DOCTOR:
        return doctor_run(options.tracer.pid);
    case ACTION_VIEW:
        return viewer_run(&options);
    case ACTION_REPORT:
        return replay_report(&options);
    case ACTION_DIFF:
        return replay_diff(&options);
    case ACTION_EXPLAIN:
        return explain_run(*options.recordings, options.run.view.source_folders,
                           options.run.view.source_folder_count);
    case ACTION_HELP:
        options_print_usage(stdout);
        return 0;
    default:
        puts("mextop " MEXTOP_VERSION);
        return 0;
    }
}

int main(int count, char **arguments)
{
    return stack_run_with_room(run_command, count, arguments);
}
