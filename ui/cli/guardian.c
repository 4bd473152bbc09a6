#include "ui/cli/guardian.h"

#include "base/file.h"
#include "tracer/options.h"
#include "ui/cli/complain.h"
#include "ui/tui/tui.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
    EXIT_SIGNAL_BASE = 128
};

struct guardian {
    struct console *console;
    struct host_fate *fate;
    int signals;
    pid_t view; /* It is 0 once the view has ended. */
    int view_status;
    bool has_children;
};

void host_fate_note(struct host_fate *fate, pid_t child, int status)
{
    if (child == fate->pid) {
        fate->status = WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
        fate->has_ended = true;
    }
}

static void stop_with_the_view(void)
{
    sigset_t stop, before;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void reap_children(struct guardian *guardian)
{
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        if (WIFSTOPPED(status) && child == guardian->view && WSTOPSIG(status) != SIGSTOP) {
            stop_with_the_view(); /* We stop only now, so that the shell gets a restored terminal. */
        } else if (!WIFSTOPPED(status) && child == guardian->view) {
            guardian->view = 0;
            guardian->view_status = status;
        } else if (!WIFSTOPPED(status)) {
            host_fate_note(guardian->fate, child, status);
        }
    }
    guardian->has_children = child == 0;
}

static void answer_signal(struct guardian *guardian)
{
    struct signalfd_siginfo received;
    if (read(guardian->signals, &received, sizeof received) <= 0)
        return;
    int number = (int)received.ssi_signo;
    if (number == SIGCHLD)
        reap_children(guardian);
    /* The terminal signals the view too, except that a hang-up is for a session's leader alone. */
    else if (guardian->view && (received.ssi_code != SI_KERNEL || number == SIGHUP) && number != SIGPIPE)
        kill(guardian->view, number);
    else if (!guardian->view && number == SIGWINCH)
        console_match_size(guardian->console);
    else if (!guardian->view &&
             (number == SIGTERM || number == SIGHUP || number == SIGINT || number == SIGQUIT))
        kill(guardian->fate->pid, number);
}

static bool host_runs(const struct guardian *guardian)
{
    return guardian->fate->pid && !guardian->fate->has_ended && guardian->has_children;
}

static void lend_keyboard(struct guardian *guardian, const struct termios *modes)
{
    struct termios raw = *modes;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    console_match_size(guardian->console);
    char keys[1024];
    size_t waiting = 0;
    for (int input = STDIN_FILENO; host_runs(guardian);) {
        struct pollfd sources[] = {
            {guardian->signals, POLLIN, 0},
            {waiting ? guardian->console->master : input, waiting ? POLLOUT : POLLIN, 0}};
        poll(sources, COUNT_OF(sources), -1);
        if (sources[0].revents)
            answer_signal(guardian);
        if (sources[1].revents && waiting) {
            ssize_t written = write(guardian->console->master, keys, waiting);
            size_t gone = written >= 0                                         ? (size_t)written
                          : errno == EAGAIN && !(sources[1].revents & POLLHUP) ? 0
                                                                               : waiting;
            memmove(keys, keys + gone, waiting -= gone);
        } else if (sources[1].revents) {
            ssize_t got = read(input, keys, sizeof keys);
            waiting = (size_t)MAX(got, 0);
            input = got > 0 ? input : -1;
        }
    }
    console_show(guardian->console);
    tcsetattr(STDIN_FILENO, TCSANOW, modes);
}

static void clean_up_after_crash(const struct guardian *guardian, const struct termios *modes)
{
    AUTO_FREE char *rescue = tui_rescue_sequence(true);
    file_write(STDOUT_FILENO, rescue, strlen(rescue));
    tcsetattr(STDIN_FILENO, TCSANOW, modes);
    fprintf(stderr, "mextop: the view was ended by %s, so profiling is over.%s\n",
            text_of_signal(WTERMSIG(guardian->view_status)).text,
            host_runs(guardian) ? " The host runs on, and has the keyboard until it exits." : "");
    console_show(guardian->console);
}

static int stand_guard(struct guardian *guardian, const struct termios *modes)
{
    while (guardian->view)
        answer_signal(guardian);
    bool crashed = WIFSIGNALED(guardian->view_status);
    if (crashed)
        clean_up_after_crash(guardian, modes);
    if (host_runs(guardian))
        lend_keyboard(guardian, modes);
    return guardian->fate->status ?: crashed ? EXIT_MEXTOP_FAILED : WEXITSTATUS(guardian->view_status);
}

int guardian_run(struct console *console, view_function *view, void *context)
{
    struct guardian guardian = {.console = console, .has_children = true};
    guardian.fate =
        mmap(NULL, sizeof *guardian.fate, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct termios modes = {0};
    tcgetattr(STDIN_FILENO, &modes);
    sigset_t taken, inherited;
    sigfillset(&taken);
    sigdelset(&taken, SIGTTIN);
    sigdelset(&taken, SIGTTOU);
    sigprocmask(SIG_BLOCK, &taken, &inherited);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    /* The host falls to us when the view ends, so we learn its status. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    guardian.signals = signalfd(-1, &taken, SFD_CLOEXEC);
    guardian.view = guardian.fate == MAP_FAILED || guardian.signals < 0 ? -1 : fork();
    if (guardian.view < 0) {
        struct error error;
        fail(&error, "cannot start the view: %s. Check `ulimit -u` and `ulimit -n`", strerror(errno));
        complain(&error);
        return EXIT_MEXTOP_FAILED;
    }
    if (guardian.view == 0) {
        file_close(&guardian.signals);
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* If the guardian dies, the shell takes the terminal back. */
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &inherited, NULL);
        return view(guardian.fate, context);
    }
    console_leave_keepers_ends(console);
    return stand_guard(&guardian, &modes);
}
