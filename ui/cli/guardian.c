#include "ui/cli/guardian.h"

#include "base/clock.h"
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
    struct relay *relay;
    struct host_fate *fate;
    int signals;
    pid_t view; /* It is 0 once the view has ended. */
    int view_status;
    bool has_children;
    bool must_stop; /* We stop only after the view, so that the shell gets a restored terminal. */
    bool has_lost_terminal, has_told_of_that;
};

void host_fate_note(struct host_fate *fate, pid_t child, int status)
{
    if (child == fate->pid) {
        fate->status = WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
        fate->has_ended = true;
    }
}

static void reap_children(struct guardian *guardian)
{
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0) {
        if (WIFSTOPPED(status) && child == guardian->view && WSTOPSIG(status) != SIGSTOP) {
            guardian->must_stop = true;
        } else if (WIFCONTINUED(status)) {
            guardian->must_stop &= child != guardian->view;
        } else if (!WIFSTOPPED(status) && child == guardian->view) {
            guardian->view = 0;
            guardian->must_stop = false;
            guardian->view_status = status;
        } else if (!WIFSTOPPED(status)) {
            host_fate_note(guardian->fate, child, status);
        }
    }
    guardian->has_children = child == 0;
}

static bool is_about_terminal(int number)
{
    return number == SIGTSTP || number == SIGCONT || number == SIGWINCH;
}

static bool asks_to_leave(int number)
{
    return number == SIGTERM || number == SIGHUP || number == SIGINT || number == SIGQUIT;
}

static bool is_terminal_gone(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, 0) > 0;
}

static void answer_signal(struct guardian *guardian, const struct signalfd_siginfo *received)
{
    int number = (int)received->ssi_signo;
    /* The kernel, the shell and we ourselves may each tell of one hang-up. */
    if (number == SIGHUP && is_terminal_gone()) {
        if (guardian->has_told_of_that)
            return;
        guardian->has_told_of_that = true;
    }
    /* The terminal signals the view too, except that a hang-up is for a session's leader alone. */
    bool is_from_terminal = received->ssi_code == SI_KERNEL && number != SIGHUP;
    if (guardian->view && !is_from_terminal && (is_about_terminal(number) || asks_to_leave(number)))
        kill(guardian->view, number);

    if (number == SIGCHLD || number == SIGTTIN || number == SIGTTOU)
        return;
    if (number == SIGWINCH && !guardian->view)
        console_match_size(guardian->console);
    else if (is_from_terminal && (number == SIGINT || number == SIGQUIT))
        console_signal(guardian->console, number);
    else if (guardian->relay && !is_about_terminal(number))
        relay_take(guardian->relay, received);
}

/* Answers signals until one has come, or `other` is ready. Returns the events of `other`. */
static short wait_for(struct guardian *guardian, struct pollfd other)
{
    struct relay *relay = guardian->relay;
    uint64_t due = relay ? relay_keep_up(relay, guardian->fate) : UINT64_MAX;
    /* `kill %1` resumes a suspended view, which stops again at once. The host must get that signal first. */
    if (guardian->must_stop && due == UINT64_MAX) {
        guardian->must_stop = false;
        relay_suspend_self();
    }
    struct pollfd sources[] = {other,
                               {guardian->signals, POLLIN, 0},
                               {relay ? relay_fd(relay) : -1, POLLIN, 0},
                               {guardian->has_lost_terminal ? -1 : STDIN_FILENO, 0, 0}};
    struct timespec timeout = clock_to_timespec(clock_between(clock_now(), due));
    ppoll(sources, COUNT_OF(sources), &timeout, NULL);
    for (struct signalfd_siginfo received; read(guardian->signals, &received, sizeof received) > 0;)
        answer_signal(guardian, &received);
    /* No SIGHUP comes while the session's leader lives on, and the host's own terminal stays open. */
    if (sources[3].revents) {
        guardian->has_lost_terminal = true;
        answer_signal(guardian, &(struct signalfd_siginfo){.ssi_signo = SIGHUP, .ssi_code = SI_KERNEL});
    }
    reap_children(guardian);
    return sources[0].revents;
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
        short events = wait_for(guardian, waiting ? (struct pollfd){guardian->console->master, POLLOUT, 0}
                                                  : (struct pollfd){input, POLLIN, 0});
        if (events && waiting) {
            ssize_t written = write(guardian->console->master, keys, waiting);
            size_t gone = written >= 0                             ? (size_t)written
                          : errno == EAGAIN && !(events & POLLHUP) ? 0
                                                                   : waiting;
            memmove(keys, keys + gone, waiting -= gone);
        } else if (events) {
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
        wait_for(guardian, (struct pollfd){.fd = -1});
    /* From here on we use the terminal ourselves, and must stop if that is in the background. */
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    sigprocmask(SIG_UNBLOCK, &stops, NULL);
    bool crashed = WIFSIGNALED(guardian->view_status);
    if (crashed)
        clean_up_after_crash(guardian, modes);
    if (host_runs(guardian))
        lend_keyboard(guardian, modes);
    return guardian->fate->status ?: crashed ? EXIT_MEXTOP_FAILED : WEXITSTATUS(guardian->view_status);
}

int guardian_run(struct console *console, struct relay *relay, view_function *view, void *context)
{
    struct guardian guardian = {.console = console, .relay = relay, .has_children = true};
    guardian.fate =
        mmap(NULL, sizeof *guardian.fate, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct termios modes = {0};
    tcgetattr(STDIN_FILENO, &modes);
    sigset_t taken, inherited;
    sigfillset(&taken);
    sigprocmask(SIG_BLOCK, &taken, &inherited);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    /* The host falls to us when the view ends, so we learn its status. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    guardian.signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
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
