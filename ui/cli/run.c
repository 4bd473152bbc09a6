#include "ui/cli/run.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/progress.h"
#include "profile/query/run.h"
#include "ui/cli/complain.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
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

/* No signal may end mextop before it has written its outputs. A write that would cause one fails instead. */
static int listen_for_signals(const struct run *run, bool live)
{
    sigset_t wanted;
    relay_list_signals(&wanted);
    sigaddset(&wanted, SIGCHLD);
    if (!run->relay) {
        /* With nobody to pass them to, these mean that mextop itself is to crash or stop. */
        static const int fatal[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
        for (size_t i = 0; i < COUNT_OF(fatal); i++)
            sigdelset(&wanted, fatal[i]);
        if (!live)
            sigdelset(&wanted, SIGTSTP);
    }
    sigset_t blocked;
    sigorset(&blocked, &wanted, &run->options->tracer.inheritance.signal_mask);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    return signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void note_failure(struct run *run, int status, const char *text)
{
    AUTO_FREE char *earlier = text_copy(run->failure.text);
    fail(&run->failure, "%s%s%s", earlier, *earlier ? ". Also, " : "", text);
    run->failure_status = run->failure_status ?: status;
}

static pid_t fork_collecting_process(void *context, const int *fds, size_t count)
{
    struct run *run = context;
    if (run->console->master >= 0)
        return console_fork(run->console, fds, count);
    pid_t child = fork();
    run->child = MAX(child, 0);
    return child;
}

static void on_start(void *context, pid_t pid)
{
    struct run *run = context;
    if (!run->options->run.command)
        return;
    run->fate->born = query_run(run->model).started;
    __atomic_store_n(&run->fate->pid, pid, __ATOMIC_RELEASE);
}

static void on_attach(void *context)
{
    ((struct run *)context)->attached = true;
}

static void on_failure(void *context, int status, const char *text, bool never_started)
{
    struct run *run = context;
    run->never_started |= never_started;
    note_failure(run, status, text);
}

static bool take_place_in_job(struct run *run, struct error *error)
{
    const char *folder = run->options->job_folder;
    struct placement placement = placement_of(run->options->tracer.pid ?: getpid());
    bool is_ready = !folder || job_output_init(&run->saving.job, folder, &placement, error);
    collector_set_placement(run->collector, &placement,
                            folder ? job_output_most_timed_calls(&run->saving.job) : 0);
    return is_ready;
}

bool run_start(struct run *run, bool live, struct error *error)
{
    struct options *options = run->options;
    run->collector = collector_new(
        &(struct collect_options){.settings = &options->run,
                                  .tracer = &options->tracer,
                                  .gpu = options->gpu,
                                  .cupti = options->cupti,
                                  .keeps_history = live,
                                  .hooks = {run, fork_collecting_process, on_start, on_attach, on_failure}});
    run->model = collector_model(run->collector);
    saving_init(&run->saving, options->outputs, options->output_count);
    options->tracer.own_terminal = live && options->tracer.command;
    take_over_inheritance(&options->tracer.inheritance);
    /* The host falls to us when the tracer ends, so we learn its status. */
    if (options->tracer.command)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    bool started = take_place_in_job(run, error) && collector_start(run->collector, error);
    run->signals = listen_for_signals(run, live);
    /* elfutils would go to the network for every stripped library, and the view would stand still. */
    unsetenv("DEBUGINFOD_URLS");
    return started;
}

void run_done(struct run *run)
{
    saving_done(&run->saving);
    collector_free(run->collector);
    /* Until that process is gone, the host may still show as traced. */
    if (run->child)
        waitpid(run->child, NULL, 0);
    file_close(&run->signals);
}

bool run_is_profiling(const struct run *run)
{
    return collector_is_running(run->collector);
}

bool run_has_host(const struct run *run)
{
    return run->options->run.command && query_run(run->model).pid && !run->fate->has_ended;
}

void run_stop_profiling(struct run *run)
{
    collector_stop(run->collector);
    run->stop_at = 0;
}

static void reap_children(struct run *run)
{
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        if (child == run->child)
            run->child = 0;
        host_fate_note(run->fate, child, status);
    }
    run->fate->has_ended |= child < 0;
}

static void prepare_to_leave(struct run *run)
{
    run->told_to_leave = true;
    if (run_has_host(run))
        run->stop_at = run->stop_at ?: clock_now() + GRACE_AFTER_SIGTERM;
    else
        run_stop_profiling(run);
}

void run_note_hang_up(struct run *run)
{
    if (!is_ignored(SIGHUP)) /* Under nohup it stays ignored. */
        prepare_to_leave(run);
}

/* mpirun's SIGKILL follows within a second, and srun's at once. */
static void save_job_before_kill(struct run *run, int number)
{
    if (!run->options->job_folder || !run->options->run.command)
        return;
    AUTO_FREE char *warning =
        text_format("A task was sent %s, as at a time limit or when another fails. Its profile ends there.",
                    text_of_signal(number).text);
    collector_add_warning(run->collector, warning);
    run->saving.job.next_update = 0;
}

static void answer_signal(struct run *run, const struct signalfd_siginfo *received)
{
    int number = (int)received->ssi_signo;
    if (run->relay && number != SIGCHLD)
        relay_take(run->relay, received);
    run->resized |= number == SIGWINCH;
    run->suspended |= number == SIGTSTP;
    bool is_interrupt = number == SIGINT || number == SIGQUIT;
    run->is_interrupted |= is_interrupt;
    if (!run->gives_up_at && (number == SIGTERM || (number == SIGHUP && !is_ignored(SIGHUP)))) {
        run->gives_up_at = clock_now() + 2 * GRACE_AFTER_SIGTERM;
        save_job_before_kill(run, number);
    }
    if (number == SIGCHLD)
        reap_children(run);
    else if (number == SIGHUP)
        run_note_hang_up(run);
    else if (number == SIGTERM || (is_interrupt && !run_has_host(run)))
        prepare_to_leave(run);
}

void run_step(struct run *run, struct pollfd *others, size_t count, uint64_t wait_ns)
{
    /* Signals for a launched host, or about it, wait until we know which process that is. */
    bool host_is_due = run->options->run.command && !query_run(run->model).pid && run_is_profiling(run);
    struct pollfd fds[2 + MOST_OTHER_FDS + MOST_SOURCES] = {
        {host_is_due ? -1 : run->signals, POLLIN, 0}, {run->relay ? relay_fd(run->relay) : -1, POLLIN, 0}};
    for (size_t i = 0; i < count; i++)
        fds[2 + i] = others[i];
    if (run->relay) {
        uint64_t relaying = relay_keep_up(run->relay, run->fate);
        wait_ns = MIN(wait_ns, clock_between(clock_now(), relaying));
    }
    if (run_is_profiling(run)) {
        uint64_t collecting = collector_keep_up(run->collector),
                 saving = saving_keep_up(&run->saving, run->collector);
        wait_ns = MIN(wait_ns, clock_between(clock_now(), MIN(collecting, saving)));
    }
    if (run->stop_at)
        wait_ns = MIN(wait_ns, clock_between(clock_now(), run->stop_at));
    struct timespec timeout = clock_to_timespec(wait_ns);
    struct pollfd *collectors = fds + 2 + count;
    ppoll(fds, 2 + count + collector_list_fds(run->collector, collectors), &timeout, NULL);
    for (size_t i = 0; i < count; i++)
        others[i] = fds[2 + i];

    collector_poll(run->collector, collectors);
    struct signalfd_siginfo received;
    while (fds[0].revents && read(run->signals, &received, sizeof received) > 0)
        answer_signal(run, &received);
    if (run->stop_at && clock_now() >= run->stop_at)
        run_stop_profiling(run);
}

/* The host's signals still go on while a pipe's reader keeps us waiting. */
static bool wait_for_reader(void *context, struct pollfd *pipe, uint64_t wait_ns)
{
    struct run *run = context;
    run_step(run, pipe, 1, wait_ns);
    return !run->is_interrupted && !(run->gives_up_at && clock_now() >= run->gives_up_at);
}

static void write_output(struct run *run, size_t index, struct report *report)
{
    struct output *output = &run->options->outputs[index];
    output->patience = (struct patience){wait_for_reader, run};
    run->is_interrupted = false;
    struct error error;
    CLEANUP(progress_done) struct progress progress = progress_begin("writing", output->path);
    if (!run->has_screen && report_is_large(report))
        progress_show_now(&progress);
    if (!saving_finish(&run->saving, index, report, &error))
        note_failure(run, EXIT_MEXTOP_FAILED, error.text);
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
    struct error error;
    if (writes_files && options->job_folder && !job_output_finish(&run->saving.job, run->model, &error))
        note_failure(run, EXIT_MEXTOP_FAILED, error.text);
    if (!options->output_count && !options->fail_on_count)
        return;
    CLEANUP(report_done) struct report report;
    report_init(&report, run->model);
    /* The files come first, since a stream may keep us waiting until we are killed. */
    for (size_t i = 0; writes_files && i < options->output_count; i++)
        if (!output_is_a_stream(&options->outputs[i]))
            write_output(run, i, &report);
    for (size_t i = 0; writes_streams && i < options->output_count; i++)
        if (output_is_a_stream(&options->outputs[i]))
            write_output(run, i, &report);
    for (size_t i = 0; i < options->fail_on_count; i++)
        run->failed_on_finding |= notes_have_finding(&report.notes, options->fail_on[i]);
}

void run_print_results(struct run *run)
{
    /* A pager may keep us waiting here, and Ctrl-Z must still work. */
    sigset_t suspension, before;
    sigemptyset(&suspension);
    if (run->relay)
        sigaddset(&suspension, SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &suspension, &before);
    /* When a file could not be written, the report is all that is left of the run. */
    if (!run->never_started && (!run->options->quiet || run->failure_status)) {
        CLEANUP(report_done) struct report report;
        report_init(&report, run->model);
        report_write_text(&report, stderr);
    }
    for (size_t i = 0; i < run->options->output_count; i++)
        complain_if_diverted(&run->options->outputs[i]);
    if (run->failure_status)
        complain(&run->failure);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

int run_exit_status(const struct run *run)
{
    int status = run->never_started ? run->failure_status : run->fate->status ?: run->failure_status;
    return status ?: run->failed_on_finding ? EXIT_FINDING : 0;
}
