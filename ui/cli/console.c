#include "ui/cli/console.h"

#include "base/file.h"
#include "ui/cli/console_keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

void console_leave_keepers_ends(struct console *console)
{
    file_close(&console->slave);
    file_close(&console->keepers_control);
}

void console_done(struct console *console)
{
    console_leave_keepers_ends(console);
    file_close(&console->news);
    file_close(&console->master);
    file_close(&console->control);
    file_close(&console->spool);
}

static int open_spool(void)
{
    int fd = open(getenv("TMPDIR") ?: "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return fd >= 0 ? fd : file_create_in_memory("mextop-output");
}

static bool open_terminal(struct console *console)
{
    struct termios modes;
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    size.ws_row -= size.ws_row > 2; /* The view's pane will be one row shorter. */
    if (tcgetattr(STDIN_FILENO, &modes) != 0)
        return false;
    modes.c_cc[VSUSP] = _POSIX_VDISABLE; /* There is no shell behind it to type `fg` to. */
    return openpty(&console->master, &console->slave, NULL, &modes, &size) == 0 &&
           fcntl(console->master, F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(console->master, F_SETFL, O_NONBLOCK) == 0;
}

/* Returns only in the keeper's child. The keeper leads the session, not the host: when a leader exits, the
 * kernel hangs up on whatever it left running. */
static void become_keeper(struct console *console, const int *others, size_t count)
{
    int slave = console->slave;
    setsid();
    ioctl(slave, TIOCSCTTY, 0);
    if (fork() == 0) {
        dup2(slave, STDIN_FILENO);
        dup2(slave, STDOUT_FILENO);
        if (isatty(STDERR_FILENO))
            dup2(slave, STDERR_FILENO);
        console_done(console);
        return;
    }
    file_close(&console->slave);
    file_close(&console->control);
    for (size_t i = 0; i < count; i++)
        close(others[i]);
    signal(SIGCHLD, SIG_IGN);
    prctl(PR_SET_NAME, "host-console"); /* With this name, `pkill mextop` does not hang up on the host. */
    console_keeper_run(
        (struct keeper_fds){console->master, console->keepers_control, console->spool, console->news});
    _exit(0);
}

bool console_init(struct console *console, struct error *error)
{
    int control[2] = {-1, -1};
    *console = NO_CONSOLE;
    console->spool = open_spool();
    console->news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    bool ready = console->spool >= 0 && console->news >= 0 && open_terminal(console) &&
                 socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0;
    console->control = control[0];
    console->keepers_control = control[1];
    return ready ||
           fail(error, "cannot make a terminal for the host: %s. With -b it needs none", strerror(errno));
}

pid_t console_fork(struct console *console, const int *others, size_t count)
{
    pid_t keeper = fork();
    if (keeper == 0)
        become_keeper(console, others, count);
    else
        console_leave_keepers_ends(console);
    return keeper;
}

void console_show(const struct console *console)
{
    char word = 0;
    if (console->control >= 0 && send(console->control, &word, 1, MSG_NOSIGNAL) == 1)
        while (read(console->control, &word, 1) < 0 && errno == EINTR) {
        }
}

void console_match_size(const struct console *console)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(console->master, TIOCSWINSZ, &size);
}

void console_signal(const struct console *console, int signal)
{
    ioctl(console->master, TIOCSIG, signal);
}
