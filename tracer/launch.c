#include "tracer/launch.h"

#include "base/clock.h"
#include "base/file.h"
#include "tracer/discover/refusal.h"
#include "tracer/probe/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static _Noreturn void become_host(const struct tracer_options *options, int socket, int gate, int verdict)
{
    /* The child sends this itself, so that the view knows its host even if the tracer is killed. */
    struct event started = {.type = EVENT_STARTED, .time = clock_now(), .pid = getpid()};
    send(socket, &started, sizeof started, MSG_NOSIGNAL);
    if (options->own_terminal && setpgid(0, 0) == 0)
        tcsetpgrp(STDIN_FILENO, getpid());
    char nothing;
    while (read(gate, &nothing, 1) < 0 && errno == EINTR) {
    }

    const struct inheritance *inheritance = &options->inheritance;
    setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
    if (inheritance->ignores_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
    execvp(options->command[0], options->command);
    int cause = errno;
    signal(SIGPIPE, SIG_IGN);
    file_write(verdict, &cause, sizeof cause);
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

bool launch_prepare(struct launch *launch, const struct tracer_options *options, int socket,
                    struct error *error)
{
    int gate[2] = {-1, -1}, verdict[2] = {-1, -1};
    bool piped = pipe2(gate, O_CLOEXEC) == 0 && pipe2(verdict, O_CLOEXEC | O_NONBLOCK) == 0;
    *launch = (struct launch){piped ? fork() : -1, gate[1], verdict[0]};
    if (launch->pid == 0) {
        file_close(&launch->gate);
        become_host(options, socket, gate[0], verdict[1]);
    }
    file_close(&gate[0]);
    file_close(&verdict[1]);
    return launch->pid > 0 ||
           fail(error, "cannot start a process for %s: %s. Check `ulimit -u` and `ulimit -n`",
                options->command[0], strerror(errno));
}

bool launch_start(struct launch *launch, struct tracees *tracees, struct error *error)
{
    if (privilege_leave_command_alone(tracees, tracees->options->command[0])) {
        tracees->root = launch->pid;
        file_close(&launch->gate);
        return true;
    }
    if (!stop_seize(launch->pid)) {
        refusal_explain(launch->pid, errno, error);
        kill(launch->pid, SIGKILL);
        return false;
    }
    struct process *process = tracees_add_process(tracees, launch->pid, address_space_new(launch->pid));
    process->space->sync.is_needed = false; /* Until its exec, it is only a copy of mextop. */
    process_add_thread(process, launch->pid, false);
    tracees->root = launch->pid;
    file_close(&launch->gate);
    return true;
}

int launch_failure(struct launch *launch, const char *command, struct error *error)
{
    int cause;
    if (read(launch->verdict, &cause, sizeof cause) != sizeof cause)
        return 0;
    const char *way_out = "Check that it is an executable file for this machine";
    if (cause == ENOENT && access(command, F_OK) != 0)
        way_out = "Check its spelling and your PATH, or give its full path";
    else if (cause == ENOENT)
        way_out = strchr(command, '/')
                      ? "The interpreter on its #! line is missing, or that line ends in CRLF"
                      : "To run a file in this folder, put ./ before its name";
    fail(error, "cannot run %s: %s. %s", command,
         cause == ENOENT && !strchr(command, '/') ? "command not found" : strerror(cause), way_out);
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
