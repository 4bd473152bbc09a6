#include "ui/cli/console.h"

#include "base/file.h"
#include "base/text.h"
#include "ui/cli/console_keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

void console_done(struct console *console)
{
    file_close(&console->master);
    file_close(&console->control);
    file_close(&console->spool);
}

static int open_spool(void)
{
    int fd = open(getenv("TMPDIR") ?: "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return fd >= 0 ? fd : file_create_in_memory("mextop-output");
}

static bool open_terminal(struct console *console, int *slave)
{
    struct termios modes;
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    if (tcgetattr(STDIN_FILENO, &modes) != 0)
        return false;
    modes.c_cc[VSUSP] = _POSIX_VDISABLE; /* there is no shell behind it to type `fg` to */
    return openpty(&console->master, slave, NULL, &modes, &size) == 0 &&
           fcntl(console->master, F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(console->master, F_SETFL, O_NONBLOCK) == 0;
}

/* Returns only in the keeper's child. The keeper leads the session, not the host: when a leader exits, the
 * kernel hangs up on whatever it left running. */
static void become_keeper(struct console *console, int slave, const int link[2])
{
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
    close(slave);
    close(link[0]);
    close(link[1]);
    signal(SIGCHLD, SIG_IGN);
    prctl(PR_SET_NAME, "host-console"); /* `pkill mextop` must not hang up on the host */
    console_keeper_run(console);
    _exit(0);
}

pid_t console_fork(struct console *console, const int link[2], struct error *error)
{
    AUTO_CLOSE int slave = -1;
    int control[2] = {-1, -1};
    *console = NO_CONSOLE;
    console->spool = open_spool();
    bool ready = console->spool >= 0 && open_terminal(console, &slave) &&
                 socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0;
    pid_t keeper = ready ? fork() : -1;
    console->control = control[keeper == 0];
    file_close(&control[keeper != 0]);
    if (keeper < 0)
        fail(error, "cannot make a terminal for the host: %s. With -b it needs none", strerror(errno));
    if (keeper == 0)
        become_keeper(console, slave, link);
    return keeper;
}

static void command_keeper(const struct console *console, char command)
{
    if (console->control >= 0 && file_write(console->control, &command, 1))
        while (read(console->control, &command, 1) < 0 && errno == EINTR) {
        }
}

void console_show(const struct console *console)
{
    command_keeper(console, KEEPER_SHOW);
}

void console_hide(const struct console *console)
{
    command_keeper(console, KEEPER_HIDE);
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

static const char *after_escape_sequence(const char *text, const char *end)
{
    char kind = text + 1 < end ? text[1] : 0;
    for (text += 2; text < end && (kind == '[' || kind == ']' || kind == '('); text++)
        if (kind == ']' ? *text == '\a' || *text == '\\' : *text >= '@')
            return text + 1;
    return text;
}

char *console_recent_output(const struct console *console)
{
    char raw[4096];
    struct stat status;
    size_t size = fstat(console->spool, &status) == 0 ? MIN((size_t)status.st_size, sizeof raw) : 0;
    if (size && !file_read_at(console->spool, raw, size, (uint64_t)status.st_size - size))
        size = 0;

    char *plain = memory_zeroed(size + 1);
    size_t length = 0, line_start = 0;
    bool overwriting = false; /* after a carriage return, as in a progress bar */
    for (const char *next = raw; next < raw + size;) {
        char byte = *next;
        next = byte == '\033' ? after_escape_sequence(next, raw + size) : next + 1;
        if (byte == '\n') {
            plain[length++] = byte;
            line_start = length;
        } else if (byte == '\b') {
            length -= length > line_start;
        } else if (byte == '\t' || (unsigned char)byte >= ' ') {
            length = overwriting ? line_start : length;
            plain[length++] = byte == '\t' ? ' ' : byte;
        }
        overwriting = byte == '\r' || (overwriting && byte == '\033');
    }
    plain[length] = '\0';
    return plain;
}
