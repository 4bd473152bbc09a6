#include "tracer/probe/interruption.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "tracer/arch/stubs.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

/* A transfer has its first arguments in this order, and a wait has its time-out in one of the last two. */
enum {
    DESCRIPTOR,
    BUFFER,
    LENGTH,
    FLAGS,
    SIGNAL_TIMEOUT = 2,
    TIMEOUT = 3
};

enum {
    MEMORY_DEVICES = 1,           /* This is the major number of /dev/zero and /dev/urandom. */
    LARGEST_TRANSFER = 0x7ffff000 /* The kernel stops a transfer at this size by itself. */
};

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

static bool is_stream_socket(const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return text_starts_with(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

/* This allows only calls that transfer everything when nothing interrupts them, so going on changes no
 * meaning. */
static bool can_go_on(const struct thread *thread, const registers *values)
{
    long call = arch_syscall_number(values);
    bool waits_for_all =
        (arch_syscall_argument(values, FLAGS) & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL;
    if (call != SYS_write && call != SYS_writev && call != SYS_sendto && call != SYS_read &&
        !(call == SYS_recvfrom && waits_for_all))
        return false;
    struct stat status;
    AUTO_FREE char *path =
        text_format("/proc/%d/fd/%d", thread->tid, (int)arch_syscall_argument(values, DESCRIPTOR));
    if (stat(path, &status) != 0)
        return false;
    if (call == SYS_read)
        return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES;
    if (call == SYS_recvfrom)
        return is_stream_socket(path);
    return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode);
}

/* Returns false if nothing is left. */
static bool skip_what_is_done(const struct address_space *space, const registers *values, registers *next,
                              struct detour_frame *frame)
{
    uint64_t done = (uint64_t)arch_syscall_result(values);
    uint64_t buffer = arch_syscall_argument(values, BUFFER), length = arch_syscall_argument(values, LENGTH);
    if (arch_syscall_number(values) != SYS_writev) {
        arch_set_syscall_argument(next, BUFFER, buffer + done);
        arch_set_syscall_argument(next, LENGTH, length - done);
        return done < length;
    }
    struct iovec pieces[COUNT_OF(frame->pieces)];
    if (length > COUNT_OF(pieces) || !remote_read(space->memory, buffer, pieces, length * sizeof *pieces))
        return false;
    size_t left = 0;
    for (size_t i = 0; i < length; i++) {
        size_t skipped = MIN(done, pieces[i].iov_len);
        done -= skipped;
        if (skipped < pieces[i].iov_len)
            frame->pieces[left++] = (struct iovec){(void *)((uintptr_t)pieces[i].iov_base + skipped),
                                                   pieces[i].iov_len - skipped};
    }
    arch_set_syscall_argument(next, LENGTH, left);
    return left > 0;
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
    if (done <= 0 || done >= LARGEST_TRANSFER || !skip_what_is_done(space, values, &next, &frame) ||
        !can_go_on(thread, values) || !is_our_doing(thread, stop))
        return;

    if (!in_detour) {
        arch_begin_detour(&next, &frame);
        if (!remote_write(space->memory, arch_sp(&next), &frame, sizeof frame))
            return;
    }
    if (arch_syscall_number(values) == SYS_writev) {
        remote_address pieces = arch_sp(&next) + offsetof(struct detour_frame, pieces);
        arch_set_syscall_argument(&next, BUFFER, pieces);
        if (in_detour && !remote_write(space->memory, pieces, frame.pieces, sizeof frame.pieces))
            return;
    }
    arch_repeat_transfer(&next, arena_label(&space->patches.arenas[0], stub_finish),
                         arch_syscall_number(values), (uint64_t)done);
    arch_set_registers(thread->tid, &next);
}
