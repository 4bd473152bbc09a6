#include "tracer/os/stop.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* The kernel has forgotten these ends of threads, which the wait loop has yet to see. */
static struct {
    pthread_mutex_t lock;
    struct stop *stops;
    size_t count;
} reaped = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Failed requests are ignored throughout: the thread is dying, and wait will say so. */
static bool request(enum __ptrace_request what, pid_t tid, long data)
{
    return ptrace(what, tid, NULL, (void *)data) == 0;
}

bool stop_seize(pid_t tid)
{
    /* Without TRACESYSGOOD, a syscall stop that outlives us turns into SIGTRAP. */
    return request(PTRACE_SEIZE, tid,
                   PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
                       PTRACE_O_TRACESYSGOOD);
}

void stop_request(pid_t tid)
{
    request(PTRACE_INTERRUPT, tid, 0);
}

static enum stop_kind classify(const siginfo_t *report)
{
    int signal = report->si_status & 0xff;
    if (report->si_code == CLD_EXITED)
        return STOP_EXITED;
    if (report->si_code == CLD_KILLED || report->si_code == CLD_DUMPED)
        return STOP_KILLED;
    if (report->si_code != CLD_TRAPPED)
        return STOP_FOREIGN;
    switch (report->si_status >> 8) {
    case 0:
        return signal == (SIGTRAP | 0x80) ? STOP_SYSCALL : STOP_SIGNAL;
    case PTRACE_EVENT_STOP:
        return signal == SIGTRAP ? STOP_INTERRUPTED : STOP_JOB_CONTROL;
    case PTRACE_EVENT_EXEC:
        return STOP_EXEC;
    default:
        return STOP_SPAWNED;
    }
}

static bool ask_kernel(pid_t tid, struct stop *stop)
{
    siginfo_t report = {0};
    errno = 0;
    if (waitid(tid == ANY_THREAD ? P_ALL : P_PID, (id_t)tid, &report,
               WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 ||
        !report.si_pid)
        return false;
    *stop = (struct stop){report.si_pid, classify(&report), report.si_status & 0xff};
    return true;
}

static struct stop *find_reaped(pid_t tid)
{
    for (size_t i = 0; i < reaped.count; i++)
        if (tid == ANY_THREAD || reaped.stops[i].tid == tid)
            return &reaped.stops[i];
    return NULL;
}

bool stop_peek(pid_t tid, struct stop *stop)
{
    pthread_mutex_lock(&reaped.lock);
    const struct stop *end = find_reaped(tid);
    if (end)
        *stop = *end;
    pthread_mutex_unlock(&reaped.lock);
    return end || ask_kernel(tid, stop);
}

bool stop_await(pid_t tid, uint64_t patience_ns, struct stop *stop)
{
    /* This never blocks in wait, since a dead leader is not reported until we have reaped its other
     * threads. */
    uint64_t start = clock_now();
    while (!stop_peek(tid, stop)) {
        uint64_t waited = clock_now() - start;
        if (errno == ECHILD || waited > patience_ns)
            return false;
        if (waited < 200 * MICROSECOND)
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = 50 * MICROSECOND}, NULL);
    }
    return true;
}

static bool is_end(const struct stop *stop)
{
    return stop->kind == STOP_EXITED || stop->kind == STOP_KILLED;
}

static void take_from_kernel(const struct stop *stop)
{
    siginfo_t report;
    waitid(P_PID, (id_t)stop->tid, &report, (is_end(stop) ? WEXITED : WSTOPPED) | WNOHANG | __WALL);
}

void stop_consume(const struct stop *stop)
{
    pthread_mutex_lock(&reaped.lock);
    struct stop *end = is_end(stop) ? find_reaped(stop->tid) : NULL;
    if (end)
        *end = reaped.stops[--reaped.count];
    else
        take_from_kernel(stop);
    pthread_mutex_unlock(&reaped.lock);
}

bool stop_reap_ahead(pid_t tid)
{
    pthread_mutex_lock(&reaped.lock);
    struct stop stop;
    bool has_ended = ask_kernel(tid, &stop) && is_end(&stop);
    if (has_ended) {
        take_from_kernel(&stop);
        *APPEND(reaped.stops, reaped.count) = stop;
    }
    pthread_mutex_unlock(&reaped.lock);
    return has_ended;
}

pid_t stop_new_thread(const struct stop *stop)
{
    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, stop->tid, NULL, &message);
    return (pid_t)message;
}

void stop_resume(pid_t tid, int signal)
{
    request(PTRACE_CONT, tid, signal);
}

void stop_resume_until_syscall(pid_t tid)
{
    request(PTRACE_SYSCALL, tid, 0);
}

void stop_resume_for_one_step(pid_t tid)
{
    request(PTRACE_SINGLESTEP, tid, 0);
}

void stop_stay_stopped(pid_t tid)
{
    request(PTRACE_LISTEN, tid, 0);
}

void stop_detach(pid_t tid, int signal)
{
    request(PTRACE_DETACH, tid, signal);
}
