#include "tracer/signal_routing.h"

#include "base/memory.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel aims other signals, such as SIGPIPE and SIGPROF, at one thread without saying so. */
static bool is_for_process(const siginfo_t *info)
{
    static const int signals[] = {SIGINT, SIGQUIT, SIGHUP, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (info->si_signo == signals[i])
            return info->si_code == SI_USER || info->si_code == SI_KERNEL;
    return false;
}

/* The handler should see who sent the signal, and not that we passed it on. */
static void restore_sender(const struct thread *leader, const siginfo_t *info)
{
    struct process *process = leader->process;
    for (size_t i = 0; info->si_code == SI_TKILL && i < process->rerouted_count; i++) {
        if (process->rerouted[i].si_signo == info->si_signo) {
            ptrace(PTRACE_SETSIGINFO, leader->tid, NULL, &process->rerouted[i]);
            process->rerouted[i] = process->rerouted[--process->rerouted_count];
            return;
        }
    }
}

/* A signal that is sent again before it is handled counts once. */
static void remember_sender(struct process *process, const siginfo_t *info)
{
    for (size_t i = 0; i < process->rerouted_count; i++)
        if (process->rerouted[i].si_signo == info->si_signo)
            return;
    *APPEND(process->rerouted, process->rerouted_count) = *info;
}

int signal_routing_decide(const struct thread *thread, int signal)
{
    siginfo_t info;
    if (!signal || ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) != 0)
        return signal;
    pid_t pid = thread->process->pid;
    if (thread->tid == pid) {
        restore_sender(thread, &info);
        return signal;
    }
    if (!is_for_process(&info) || !procfs_would_handle(pid, signal) ||
        syscall(SYS_tgkill, pid, pid, signal) != 0)
        return signal;
    remember_sender(thread->process, &info);
    return 0;
}
