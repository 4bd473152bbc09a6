#include "ui/cli/run.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "profile/model/unfold.h"
#include "profile/update/update.h"
#include "ui/cli/complain.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A batch system follows SIGTERM with SIGKILL, so the outputs cannot wait for a host that takes its time. */
#define GRACE_AFTER_SIGTERM (2 * SECOND)

static void take_over_inheritance(struct inheritance *inheritance)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inheritance->signal_mask);
    inheritance->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    /* Every library and thread of the host takes a descriptor or two. */
    getrlimit(RLIMIT_NOFILE, &inheritance->open_files);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){inheritance->open_files.rlim_max, inheritance->open_files.rlim_max});
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static int listen_for_signals(const struct inheritance *inheritance, bool live)
{
    const int handled[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD, SIGWINCH, live ? SIGTSTP : SIGWINCH};
    sigset_t wanted, blocked = inheritance->signal_mask;
    sigemptyset(&wanted);
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        sigaddset(&blocked, handled[i]);
        if (handled[i] != SIGHUP || !is_ignored(SIGHUP)) /* nohup */
            sigaddset(&wanted, handled[i]);
    }
    /* These become errors of the write that caused them. */
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    return signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool start_tracer(struct run *run, struct error *error)
{
    struct tracer_options *options = &run->options->tracer;
    int link[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) != 0)
        return fail(error, "cannot make a socket: %s. Check `ulimit -n`", strerror(errno));
    pid_t child =
        options->own_terminal
            ? console_fork(run->console, (int[]){link[0], link[1], run->gpu.listener, run->gpu.sources}, 4)
            : fork();
    if (child == 0) {
        close(link[0]);
        gpu_link_done(&run->gpu);
        tracer_run(options, link[1]);
        exit(0);
    }
    if (child < 0)
        fail(error, "cannot start the tracer: %s. Check `ulimit -u`", strerror(errno));
    close(link[1]);
    run->events.socket = link[0];
    run->tracer = options->own_terminal ? 0 : MAX(child, 0);
    return child > 0;
}

bool run_start(struct run *run, bool live, struct error *error)
{
    struct options *options = run->options;
    run->events.socket = run->signals = -1;
    model_init(&run->model, &options->run);
    run->model.history.is_kept = live;
    saving_init(&run->saving, options->outputs, options->output_count);
    options->tracer.own_terminal = live && options->tracer.command;
    take_over_inheritance(&options->tracer.inheritance);
    /* The host falls to us when the tracer ends, so we learn its status. */
    if (options->tracer.command)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    gpu_link_init(&run->gpu, &run->model, options);
    bool started = start_tracer(run, error);
    run->signals = listen_for_signals(&options->tracer.inheritance, live);
    /* elfutils would go to the network for every stripped library, and the view would stand still. */
    unsetenv("DEBUGINFOD_URLS");
    return started;
}

void run_done(struct run *run)
{
    event_stream_done(&run->events);
    /* Until it is gone, the host may still show as traced. */
    if (run->tracer)
        waitpid(run->tracer, NULL, 0);

    file_close(&run->signals);
    saving_done(&run->saving);
    rebuilds_done(&run->rebuilds);
    gpu_link_done(&run->gpu);
    model_done(&run->model);
}

bool run_is_profiling(const struct run *run)
{
    return run->events.socket >= 0;
}

bool run_has_host(const struct run *run)
{
    return run->options->tracer.command && run->model.root && !run->fate->has_ended;
}

void run_stop_profiling(struct run *run)
{
    shutdown(run->events.socket, SHUT_WR);
    run->stop_at = 0;
}

static void note_failure(struct run *run, int status, const char *text)
{
    AUTO_FREE char *earlier = text_copy(run->failure.text);
    fail(&run->failure, "%s%s%s", earlier, *earlier ? ". Also, " : "", text);
    run->failure_status = run->failure_status ?: status;
}

static void note_end_of_events(struct run *run)
{
    if (run->model.ended)
        return;
    const char *text = "the tracer process died, so the profile ends early";
    run->never_started |= !run->model.root;
    model_apply(&run->model, &(struct event){.type = EVENT_ENDED}, -1);
    model_add_warning(&run->model, "The tracer process died, so the profile ends early.");
    note_failure(run, EXIT_MEXTOP_FAILED, text);
}

/* Debug files take long to read, and the report should not wait for that. */
static void name_new_stacks(struct run *run)
{
    const struct table *cells = &run->model.cells;
    for (; run->named_cells < cells->count; run->named_cells++) {
        const struct cell *cell = table_row(cells, run->named_cells);
        if (cell->key.entry)
            frames_of_stack(&run->model, cell->key.stack);
    }
}

static void receive_events(struct run *run)
{
    event_stream_receive(&run->events);
    int fd;
    for (const struct event *event; (event = event_stream_next(&run->events, &fd));) {
        if (!table_readers_hold_sample(&run->readers, &run->model, event))
            model_apply(&run->model, event, fd);
        gpu_link_note(&run->gpu, event);
        table_readers_note(&run->readers, &run->model, event, fd);
        run->attached |= event->type == EVENT_ATTACHED;
        if (event->type == EVENT_STARTED && run->options->tracer.command)
            run->fate->pid = event->pid;
        if (event->type == EVENT_FAILURE) {
            run->never_started = true;
            note_failure(run, event->failure.exit_status, event_tail(event));
        }
    }
    name_new_stacks(run);
    if (!run_is_profiling(run)) {
        gpu_link_finish(&run->gpu);
        table_readers_finish(&run->readers, &run->model);
        rebuilds_look(&run->rebuilds, &run->model, true);
        note_end_of_events(run);
    }
}

static void reap_children(struct run *run)
{
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        if (child == run->tracer)
            run->tracer = 0;
        host_fate_note(run->fate, child, status);
    }
    run->fate->has_ended |= child < 0;
}

static void pass_to_host(struct run *run, int signal)
{
    if (signal == SIGTERM || run->console->master >= 0)
        kill(run->model.root, signal);
    run->told_to_leave = true;
    run->stop_at = run->stop_at ?: clock_now() + GRACE_AFTER_SIGTERM;
}

void run_note_hang_up(struct run *run)
{
    if (run_has_host(run) && !run->told_to_leave && !is_ignored(SIGHUP))
        pass_to_host(run, SIGHUP);
}

static void answer_signal(struct run *run, int number)
{
    if (number == SIGWINCH || number == SIGTSTP) {
        *(number == SIGWINCH ? &run->resized : &run->suspended) = true;
    } else if (!run_has_host(run)) {
        run->told_to_leave = true;
        run_stop_profiling(run);
    } else if (number == SIGINT || number == SIGQUIT) {
        /* With no console, the terminal has signalled the host itself. */
        console_signal(run->console, number);
    } else if (number != SIGHUP || !run->told_to_leave) {
        pass_to_host(run, number);
    }
}

void run_step(struct run *run, struct pollfd *others, size_t count, uint64_t wait_ns)
{
    /* Signals for a launched host, or about it, wait until we know which process that is. */
    bool host_is_due = run->options->tracer.command && !run->model.root && run_is_profiling(run);
    enum {
        OWN = 3
    };
    struct pollfd sources[OWN + 2] = {{run->events.socket, POLLIN, 0},
                                      {host_is_due ? -1 : run->signals, POLLIN, 0},
                                      {run->gpu.sources, POLLIN, 0}};
    for (size_t i = 0; i < count; i++)
        sources[OWN + i] = others[i];
    if (run_is_profiling(run)) {
        rebuilds_look(&run->rebuilds, &run->model, false);
        uint64_t reading = table_readers_keep_up(&run->readers, &run->model),
                 saving = saving_keep_up(&run->saving, &run->model);
        wait_ns = MIN(wait_ns, clock_between(clock_now(), MIN(reading, saving)));
    }
    if (run->stop_at)
        wait_ns = MIN(wait_ns, clock_between(clock_now(), run->stop_at));
    struct timespec timeout = clock_to_timespec(wait_ns);
    ppoll(sources, OWN + count, &timeout, NULL);
    for (size_t i = 0; i < count; i++)
        others[i] = sources[OWN + i];

    if (sources[0].revents)
        receive_events(run);
    if (sources[2].revents || run->gpu.agents.count)
        gpu_link_receive(&run->gpu);
    struct signalfd_siginfo received;
    while (sources[1].revents && read(run->signals, &received, sizeof received) > 0) {
        if (received.ssi_signo == SIGCHLD)
            reap_children(run);
        else
            answer_signal(run, (int)received.ssi_signo);
    }
    if (run->stop_at && clock_now() >= run->stop_at)
        run_stop_profiling(run);
}

void run_write_outputs(struct run *run)
{
    /* A stream may be the terminal, so it waits until the view has given that back. */
    bool writes_files = !run->files_written, writes_streams = !run->streams_written && !run->has_screen;
    if (run->never_started || !(writes_files || writes_streams))
        return;
    run->files_written = true;
    run->streams_written |= writes_streams;
    const struct options *options = run->options;
    CLEANUP(report_done) struct report report;
    report_init(&report, &run->model);
    for (size_t i = 0; i < options->output_count; i++) {
        if (output_is_a_stream(&options->outputs[i]) ? !writes_streams : !writes_files)
            continue;
        struct error error;
        CLEANUP(progress_done) struct progress progress = progress_begin("writing", options->outputs[i].path);
        if (!run->has_screen && report_is_large(&report))
            progress_show_now(&progress);
        if (!saving_finish(&run->saving, i, &report, &error))
            note_failure(run, EXIT_MEXTOP_FAILED, error.text);
    }
    for (size_t i = 0; i < options->fail_on_count; i++)
        run->failed_on_finding |= notes_have_finding(&report.notes, options->fail_on[i]);
}

void run_print_results(struct run *run)
{
    /* When a file could not be written, the report is all that is left of the run. */
    if (!run->never_started && (!run->options->quiet || run->failure_status)) {
        CLEANUP(report_done) struct report report;
        report_init(&report, &run->model);
        report_write_text(&report, stderr);
    }
    if (run->failure_status)
        complain(&run->failure);
}

int run_exit_status(const struct run *run)
{
    int status = run->never_started ? run->failure_status : run->fate->status ?: run->failure_status;
    return status ?: run->failed_on_finding ? EXIT_FINDING : 0;
}
