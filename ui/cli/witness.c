#include "ui/cli/witness.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define QUESTION SIGRTMAX /* Of all pending signals, the kernel delivers this one last. */

/* `pkill -f job.m` must hit the witness as it hits the host, and `pkill mextop` must miss both. */
static void look_like_host(char *const *command)
{
    static const char name[] = "host-witness";
    size_t own_words = (size_t)(command[0] - program_invocation_name);
    memset(program_invocation_name, ' ', own_words);
    memcpy(program_invocation_name, name, MIN(own_words - 1, strlen(name)));
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_DUMPABLE, 0); /* This hides /proc/PID/exe, which killall and pidof go by. */
}

static _Noreturn void watch(pid_t parent, int pipe, const sigset_t *signals)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent) {
        siginfo_t received;
        if (sigwaitinfo(signals, &received) < 0)
            continue;
        bool is_question = received.si_signo == QUESTION && received.si_pid == parent;
        struct sighting sighting = {getpid(), is_question ? 0 : received.si_signo, clock_now()};
        file_write(pipe, &sighting, sizeof sighting);
    }
    _exit(0);
}

pid_t witness_start(enum witness_place place, int pipe, char *const *command)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid();
    /* With no exit signal, it is not among the children whose end mextop waits for. */
    pid_t witness = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
    if (witness == 0) {
        if (place == WITNESS_IN_OWN_SESSION)
            setsid();
        else if (place == WITNESS_IN_OWN_GROUP)
            setpgid(0, 0);
        look_like_host(command);
        watch(parent, pipe, &all);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return witness;
}

void witness_end(pid_t witness)
{
    kill(witness, SIGKILL);
    waitpid(witness, NULL, __WCLONE);
}

void witness_ask(pid_t witness)
{
    kill(witness, QUESTION);
}
