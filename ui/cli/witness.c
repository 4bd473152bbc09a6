#include "ui/cli/witness.h"

#include "base/clock.h"
#include "base/file.h"
#include "wire/sighting.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Of all pending signals, the kernel delivers these last. */
#define QUESTION SIGRTMAX
#define DISMISSAL (SIGRTMAX - 1)

/* What picks processes by name must miss the witnesses, since it may well miss the host. */
static void hide_name(char *const *arguments)
{
    static const char name[] = "host-witness";
    while (arguments[1])
        arguments++;
    size_t length = (size_t)(strchr(*arguments, '\0') - program_invocation_name);
    strncpy(program_invocation_name, name, length);
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_DUMPABLE, 0); /* This hides /proc/PID/exe, which killall and pidof go by. */
}

/* With no exit signal, the child is not among those whose end mextop waits for. */
static pid_t fork_quietly(void)
{
    return (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
}

static _Noreturn void watch(enum observer observer, pid_t parent, pid_t child, int pipe)
{
    sigset_t all;
    sigfillset(&all);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent) {
        siginfo_t received;
        int number = sigwaitinfo(&all, &received);
        if (number == DISMISSAL && received.si_pid == parent)
            break;
        bool is_question = number == QUESTION && received.si_pid == parent;
        if (is_question && child > 0)
            witnesses_ask(child);
        if (number > 0)
            file_write(pipe, &(struct sighting){observer, is_question ? 0 : number, clock_now()},
                       sizeof(struct sighting));
    }
    if (child > 0)
        witnesses_end(child);
    _exit(0);
}

pid_t witnesses_start(int pipe, char *const *arguments)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t mextop = getpid(), outside = fork_quietly();
    if (outside == 0) {
        hide_name(arguments);
        outside = getpid();
        pid_t inside = fork_quietly();
        if (inside == 0)
            watch(OBSERVER_INSIDE, outside, 0, pipe);
        setsid();
        watch(OBSERVER_OUTSIDE, mextop, inside, pipe);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return outside;
}

void witnesses_end(pid_t witnesses)
{
    kill(witnesses, DISMISSAL);
    /* Someone may have stopped it. */
    for (int status; waitpid(witnesses, &status, __WCLONE | WUNTRACED) > 0 && WIFSTOPPED(status);)
        kill(witnesses, SIGKILL);
}

void witnesses_ask(pid_t witnesses)
{
    kill(witnesses, QUESTION);
}
