#include "tracer/probe/interruption.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "tracer/os/remote_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

/* What stub_finish pops, and what lies between that and the red zone. */
struct detour_frame {
    uint64_t rbx, rsi, rdx, address_of_rip;
    struct iovec pieces[64]; /* what is left of a writev */
    uint64_t rip;
};

enum {
    MEMORY_DEVICES = 1,           /* the major number of /dev/zero and /dev/urandom */
    LARGEST_TRANSFER = 0x7ffff000 /* the kernel stops there by itself */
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

/* UINT64_MAX if it has none that we can read. */
static uint64_t timeout_of(const struct thread *thread, const registers *values, long *result)
{
    long call = (long)values->orig_rax;
    *result = call == SYS_rt_sigtimedwait || call == SYS_semtimedop ? -EAGAIN : 0;
    if (call == SYS_epoll_wait || call == SYS_epoll_pwait)
        return (int)values->r10 < 0 ? UINT64_MAX : (uint32_t)values->r10 * MILLISECOND;
    struct timespec timeout;
    remote_address address = call == SYS_rt_sigtimedwait ? values->rdx : values->r10;
    bool known =
        *result && address && remote_read(thread->process->space->memory, address, &timeout, sizeof timeout);
    return known && timeout.tv_sec < INT32_MAX ? clock_from_timespec(timeout) : UINT64_MAX;
}

/* A restart begins the time-out again, so a steady trickle of SIGCHLD would put it off for ever. */
static bool has_timed_out(struct thread *thread, const registers *values, long *result)
{
    struct thread_times times = {0};
    thread_files_times(&thread->files, &times);
    uint64_t now = clock_now();
    /* One turn on a CPU to go back to sleep and one to come here: it is still the same call. */
    if (thread->restarted.sp != values->rsp || times.runs - thread->restarted.runs > 2)
        thread->restarted = (struct restarted_wait){.sp = values->rsp, .since = now};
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
        hidden.rax = (uint64_t)result;
    *values = hidden;
    arch_set_registers(thread->tid, values);
}

static bool is_stream_socket(const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return text_starts_with(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

/* Only where a call that nothing interrupts transfers everything, so that going on changes no meaning. */
static bool can_go_on(const struct thread *thread, const registers *values)
{
    long call = (long)values->orig_rax;
    bool waits_for_all = (values->r10 & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL;
    if (call != SYS_write && call != SYS_writev && call != SYS_sendto && call != SYS_read &&
        !(call == SYS_recvfrom && waits_for_all))
        return false;
    struct stat status;
    AUTO_FREE char *path = text_format("/proc/%d/fd/%d", thread->tid, (int)values->rdi);
    if (stat(path, &status) != 0)
        return false;
    if (call == SYS_read)
        return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES;
    if (call == SYS_recvfrom)
        return is_stream_socket(path);
    return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode);
}

/* False if nothing is left. */
static bool skip_what_is_done(const struct address_space *space, const registers *values, registers *next,
                              struct detour_frame *frame)
{
    uint64_t done = values->rax;
    if (values->orig_rax != SYS_writev) {
        next->rsi += done;
        next->rdx -= done;
        return done < values->rdx;
    }
    struct iovec pieces[COUNT_OF(frame->pieces)];
    next->rdx = 0;
    if (values->rdx > COUNT_OF(pieces) ||
        !remote_read(space->memory, values->rsi, pieces, values->rdx * sizeof *pieces))
        return false;
    for (size_t i = 0; i < values->rdx; i++) {
        size_t skipped = MIN(done, pieces[i].iov_len);
        done -= skipped;
        if (skipped < pieces[i].iov_len)
            frame->pieces[next->rdx++] = (struct iovec){(void *)((uintptr_t)pieces[i].iov_base + skipped),
                                                        pieces[i].iov_len - skipped};
    }
    return next->rdx > 0;
}

/* A second stop can come after the kernel has wound a call back to start it again. The result register then
 * holds the call's number, which looks like a count of bytes. */
static bool is_wound_back(const struct address_space *space, const registers *values)
{
    uint8_t code[2];
    return values->rax == values->orig_rax && remote_read(space->memory, values->rip, code, sizeof code) &&
           code[0] == 0x0f && code[1] == 0x05;
}

void interruption_finish_transfer(const struct thread *thread, const struct stop *stop,
                                  const registers *values)
{
    const struct address_space *space = thread->process->space;
    long done = (long)values->rax;
    if ((long)values->orig_rax < 0 || !space->arena_count || !arch_is_native(values) ||
        is_wound_back(space, values))
        return;
    bool in_detour = space_is_at_stub(space, values->rip, stub_finished);
    registers next = *values;
    next.orig_rax = (uint64_t)-1;
    if (in_detour && done < 0 && stop->kind == STOP_SIGNAL && !is_our_doing(thread, stop)) {
        /* The host's own signal ends the call with the bytes so far, even under SA_RESTART. */
        next.rax = 0;
        arch_set_registers(thread->tid, &next);
    }
    struct detour_frame frame = {
        .rbx = values->rbx, .rsi = values->rsi, .rdx = values->rdx, .rip = values->rip};
    if (done <= 0 || done >= LARGEST_TRANSFER || !skip_what_is_done(space, values, &next, &frame) ||
        !can_go_on(thread, values) || !is_our_doing(thread, stop))
        return;

    if (!in_detour) {
        next.rsp -= ARCH_RED_ZONE + sizeof frame;
        next.rbx = 0;
        frame.address_of_rip = next.rsp + offsetof(struct detour_frame, rip);
        if (!remote_write(space->memory, next.rsp, &frame, sizeof frame))
            return;
    }
    if (values->orig_rax == SYS_writev) {
        next.rsi = next.rsp + offsetof(struct detour_frame, pieces);
        if (in_detour && !remote_write(space->memory, next.rsi, frame.pieces, sizeof frame.pieces))
            return;
    }
    next.rip = arena_label(&space->arenas[0], stub_finish);
    next.rax = values->orig_rax;
    next.rbx += (uint64_t)done;
    arch_set_registers(thread->tid, &next);
}

void interruption_undo_detour(const struct thread *thread, registers *values)
{
    const struct address_space *space = thread->process->space;
    struct detour_frame frame;
    if ((space_is_at_stub(space, values->rip, stub_finished) ||
         space_is_at_stub(space, values->rip, stub_finish)) &&
        remote_read(space->memory, values->rsp, &frame, sizeof frame)) {
        values->rsp += ARCH_RED_ZONE + sizeof frame;
        values->rip = frame.rip;
        values->rbx = frame.rbx;
    }
}
