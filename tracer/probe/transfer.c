#include "tracer/probe/transfer.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

/* These are positions among a call's arguments. */
enum {
    DESCRIPTOR,
    BUFFER,
    LENGTH,
    FLAGS,
    MESSAGE_FLAGS = 2,
    SENDFILE_LENGTH = 3
};

enum {
    MEMORY_DEVICES = 1,           /* This is the major number of /dev/zero and /dev/urandom. */
    LARGEST_TRANSFER = 0x7ffff000 /* The kernel stops a transfer at this size by itself. */
};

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
    struct stat status;
    AUTO_FREE char *path =
        text_format("/proc/%d/fd/%d", thread->tid, (int)arch_syscall_argument(values, DESCRIPTOR));
    if (stat(path, &status) != 0)
        return false;
    if (call == SYS_read)
        return S_ISCHR(status.st_mode) && major(status.st_rdev) == MEMORY_DEVICES;
    if (call == SYS_recvfrom || call == SYS_recvmsg) {
        uint64_t flags = arch_syscall_argument(values, call == SYS_recvmsg ? MESSAGE_FLAGS : FLAGS);
        return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL && is_stream_socket(path);
    }
    if (call == SYS_sendfile)
        return S_ISSOCK(status.st_mode);
    return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode);
}

static size_t shorten(registers *next, unsigned length_argument, uint64_t done)
{
    uint64_t length = arch_syscall_argument(next, length_argument);
    arch_set_syscall_argument(next, length_argument, length - done);
    return done < length ? offsetof(struct detour_frame, message) : 0;
}

static size_t skip_pieces(int memory, remote_address list, uint64_t count, uint64_t done,
                          struct detour_frame *frame)
{
    struct iovec pieces[COUNT_OF(frame->pieces)];
    if (count > COUNT_OF(pieces) || !remote_read(memory, list, pieces, count * sizeof *pieces))
        return 0;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        size_t skipped = MIN(done, pieces[i].iov_len);
        done -= skipped;
        if (skipped < pieces[i].iov_len)
            frame->pieces[left++] = (struct iovec){(void *)((uintptr_t)pieces[i].iov_base + skipped),
                                                   pieces[i].iov_len - skipped};
    }
    frame->message.msg_iovlen = left;
    return left ? offsetof(struct detour_frame, pieces) + left * sizeof *pieces : 0;
}

static size_t skip_what_is_done(int memory, const registers *values, registers *next,
                                struct detour_frame *frame)
{
    long call = arch_syscall_number(values);
    uint64_t done = (uint64_t)arch_syscall_result(values), buffer = arch_syscall_argument(values, BUFFER);
    struct msghdr message;
    switch (call) {
    case SYS_read:
    case SYS_write:
    case SYS_sendto:
    case SYS_recvfrom:
        arch_set_syscall_argument(next, BUFFER, buffer + done);
        return shorten(next, LENGTH, done);
    case SYS_sendfile: /* The kernel has moved the file's position on. */
        return shorten(next, SENDFILE_LENGTH, done);
    case SYS_writev:
        return skip_pieces(memory, buffer, arch_syscall_argument(values, LENGTH), done, frame);
    case SYS_sendmsg:
    case SYS_recvmsg:
        /* Control data is sent with the first byte. Its arrival may be what ended a receive. */
        if (!remote_read(memory, buffer, &message, sizeof message) ||
            (call == SYS_recvmsg && message.msg_control))
            return 0;
        return skip_pieces(memory, (remote_address)message.msg_iov, message.msg_iovlen, done, frame);
    default:
        return 0;
    }
}

size_t transfer_find_rest(const struct thread *thread, const registers *values, registers *next,
                          struct detour_frame *frame)
{
    long done = arch_syscall_result(values);
    if (done <= 0 || done >= LARGEST_TRANSFER)
        return 0;
    size_t size = skip_what_is_done(thread->process->space->memory, values, next, frame);
    return size && can_go_on(thread, values) ? size : 0;
}

void transfer_place_rest(const registers *values, registers *next, struct detour_frame *frame)
{
    remote_address pieces = arch_sp(next) + offsetof(struct detour_frame, pieces);
    frame->message.msg_iov = (void *)pieces;
    if (arch_syscall_number(values) == SYS_writev) {
        arch_set_syscall_argument(next, BUFFER, pieces);
        arch_set_syscall_argument(next, LENGTH, frame->message.msg_iovlen);
    } else if (frame->message.msg_iovlen) {
        arch_set_syscall_argument(next, BUFFER, arch_sp(next) + offsetof(struct detour_frame, message));
    }
}
