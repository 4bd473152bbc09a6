#include "tracer/probe/interruption.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "tracer/arch/stubs.h"
#include "tracer/probe/transfer.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* A wait has its time-out in one of these arguments. */
enum {
    SIGNAL_TIMEOUT = 2,
    TIMEOUT = 3
};

static bool is_socket(pid_t tid, uint64_t fd)
{
    struct stat status;
    AUTO_FREE char *path = text_format("/proc/%d/fd/%d", tid, (int)fd);
    return stat(path, &status) != 0 || S_ISSOCK(status.st_mode);
}

enum disturbance interruption_disturbance(pid_t tid, const struct thread_activity *activity)
{
    if (activity->state != ACTIVITY_BLOCKED)
        return activity->state == ACTIVITY_RUNNING ? UNNOTICED : WOULD_BE_CUT_SHORT;
    switch (activity->syscall) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
        return UNNOTICED;
    case SYS_read:
        return is_socket(tid, activity->arguments[0]) ? MAY_RESTART_ITS_TIMEOUT : UNNOTICED;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvmmsg:
    case SYS_sendfile:
    case SYS_splice:
        return WOULD_BE_CUT_SHORT;
    case SYS_recvfrom:
        return activity->arguments[3] & MSG_WAITALL ? WOULD_BE_CUT_SHORT : MAY_RESTART_ITS_TIMEOUT;
    case SYS_recvmsg:
        return activity->arguments[2] & MSG_WAITALL ? WOULD_BE_CUT_SHORT : MAY_RESTART_ITS_TIMEOUT;
    default:
        return MAY_RESTART_ITS_TIMEOUT;
    }
}

/* After a caught signal or a job-control stop, the call would have been interrupted without us too. */
static bool is_our_doing(const struct thread *thread, const struct stop *stop)
{
    if (stop->kind != STOP_SIGNAL)
        return stop->kind == STOP_INTERRUPTED;
    enum disposition disposition = procfs_disposition(thread->tid, stop->value);
    bool harmless =
        stop->value == SIGCHLD || stop->value == SIGURG || stop->value == SIGWINCH || stop->value == SIGCONT;
    return disposition == DISPOSITION_IGNORED || (disposition == DISPOSITION_DEFAULT && harmless);
}

/* Returns UINT64_MAX if the call has no time-out that we can read. */
static uint64_t timeout_of(const struct thread *thread, const registers *values, long *result)
{
    long call = arch_syscall_number(values);
    *result = call == SYS_rt_sigtimedwait || call == SYS_semtimedop ? -EAGAIN : 0;
    uint64_t argument = arch_syscall_argument(values, call == SYS_rt_sigtimedwait ? SIGNAL_TIMEOUT : TIMEOUT);
    if (call == SYS_epoll_wait || call == SYS_epoll_pwait)
        return (int)argument < 0 ? UINT64_MAX : (uint32_t)argument * MILLISECOND;
    struct timespec timeout;

    bool known = *result && argument &&
                 remote_read(thread->process->space->memory, argument, &timeout, sizeof timeout);
    return known && timeout.tv_sec < INT32_MAX ? clock_from_timespec(timeout) : UINT64_MAX;
}

/* A restart begins the time-out again, so a steady trickle of SIGCHLD would put it off for ever. */
static bool has_timed_out(struct thread *thread, const registers *values, long *result)
{
    struct thread_times times = {0};
    thread_files_times(&thread->files, &times);
    uint64_t now = clock_now();
    /* The thread takes one turn on a CPU to go back to sleep and one to come here. More turns mean a new
     * call. */
    if (thread->restarted.sp != arch_sp(values) || times.runs - thread->restarted.runs > 2)
        thread->restarted = (struct restarted_wait){.sp = arch_sp(values), .since = now};
    thread->restarted.runs = times.runs;
    if (now - thread->restarted.since <= timeout_of(thread, values, result))
        return false;
    thread->restarted.sp = 0;
    return true;
}

void interruption_hide_error(struct thread *thread, const struct stop *stop, registers *values)
{
    registers hidden = *values;
    if (!arch_hide_interruption(&hidden) || !is_our_doing(thread, stop))
        return;
    long result;
    if (has_timed_out(thread, values, &result))
        arch_set_syscall_result(&hidden, result);
    *values = hidden;
    arch_set_registers(thread->tid, values);
}

/* A second stop can come after the kernel has wound a call back to start it again. The call's number then
 * stands in place of its result, and looks like a count of bytes. */
static bool is_wound_back(const struct address_space *space, const registers *values)
{
    uint8_t code[ARCH_SYSCALL_SIZE];
    return arch_syscall_result(values) == arch_syscall_number(values) &&
           remote_read(space->memory, arch_pc(values), code, sizeof code) && arch_is_syscall(code);
}

void interruption_finish_transfer(const struct thread *thread, const struct stop *stop,
                                  const registers *values)
{
    const struct address_space *space = thread->process->space;
    long done = arch_syscall_result(values);
    if (arch_syscall_number(values) < 0 || !space->patches.arena_count || !arch_is_native(values) ||
        is_wound_back(space, values))
        return;
    bool in_detour = patch_set_is_at_stub(&space->patches, arch_pc(values), stub_finished);
    registers next = *values;
    arch_leave_syscall(&next);
    if (in_detour && done < 0 && stop->kind == STOP_SIGNAL && !is_our_doing(thread, stop)) {
        /* The host's own signal ends the call with the bytes so far, even under SA_RESTART. */
        arch_set_syscall_result(&next, 0);
        arch_set_registers(thread->tid, &next);
    }
    struct detour_frame frame = arch_detour_frame(values);
    size_t size = transfer_find_rest(thread, values, &next, &frame);
    if (!size || !is_our_doing(thread, stop))
        return;
    if (!in_detour)
        arch_begin_detour(&next, size);
    transfer_place_rest(values, &next, &frame);
    /* A detour that is under way keeps the registers that it has saved. */
    size_t kept = in_detour ? offsetof(struct detour_frame, message) : 0;
    if (!remote_write(space->memory, arch_sp(&next) + kept, (char *)&frame + kept, size - kept))
        return;
    arch_repeat_transfer(&next, arena_label(&space->patches.arenas[0], stub_finish),
                         arch_syscall_number(values), (uint64_t)done);
    arch_set_registers(thread->tid, &next);
}

void interruption_hide_at_once(struct thread *thread)
{
    struct stop stop;
    registers values;
    if (!stop_await(thread->tid, MILLISECOND, &stop) || stop.kind != STOP_INTERRUPTED ||
        !arch_get_registers(thread->tid, &values))
        return;
    interruption_hide_error(thread, &stop, &values);
    interruption_finish_transfer(thread, &stop, &values);
}
