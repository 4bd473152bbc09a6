#include "tracer/send/outbox.h"

#include "base/file.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    ROOM_FOR_SAMPLES = 8 << 20, /* This holds a minute of one thread's samples. */
    ROOM_FOR_PROCESSES = 32 << 20,
    FILES_AT_ONCE = 64,
};

void outbox_done(struct outbox *outbox)
{
    free(outbox->bytes);
    free(outbox->files);
    free(outbox->own_files);
}

bool outbox_is_crowded(const struct outbox *outbox)
{
    return outbox->size >= ROOM_FOR_SAMPLES;
}

static bool has_room_for(const struct outbox *outbox, uint32_t type)
{
    if (type == EVENT_SAMPLE || type == EVENT_CALL)
        return !outbox_is_crowded(outbox);
    return (type != EVENT_PROCESS && type != EVENT_THREAD) || outbox->size < ROOM_FOR_PROCESSES;
}

bool outbox_add(struct outbox *outbox, const struct event *head, const void *tail)
{
    if (outbox->broken || !has_room_for(outbox, head->type)) {
        if (head->type == EVENT_CALL) {
            outbox->calls_lost_until = MAX(outbox->calls_lost_until, head->time + head->call.duration_ns);
            outbox->has_lost_calls = true;
        }
        return false;
    }
    size_t size = event_size(head);
    if (outbox->size + size > outbox->capacity) {
        outbox->capacity = (outbox->size + size) * 2;
        outbox->bytes = memory_resize(outbox->bytes, outbox->capacity);
    }
    struct event sent = *head;
    if (sent.type == EVENT_CALLS_KNOWN)
        sent.calls_known.lost_until = MAX(sent.calls_known.lost_until, outbox->calls_lost_until);
    char *place = memset(outbox->bytes + outbox->size, 0, size);
    memcpy(place, &sent, sizeof sent);
    if (head->tail_size)
        memcpy(place + sizeof *head, tail, head->tail_size);
    outbox->size += size;
    return true;
}

void outbox_add_file(struct outbox *outbox, int fd)
{
    *APPEND(outbox->files, outbox->file_count) = fd;
}

void outbox_add_with_file(struct outbox *outbox, struct event event, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return;
    event.tail_size = 0;
    event.module.device = status.st_dev;
    event.module.inode = status.st_ino;
    if (outbox_add(outbox, &event, NULL))
        outbox_add_file(outbox, fd);
}

void outbox_close_when_sent(struct outbox *outbox, int fd)
{
    *APPEND(outbox->own_files, outbox->own_file_count) = fd;
}

static ssize_t send_some(struct outbox *outbox, size_t offset)
{
    size_t files = MIN(outbox->file_count, FILES_AT_ONCE);
    struct iovec data = {outbox->bytes + offset, files < outbox->file_count ? 1 : outbox->size - offset};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(FILES_AT_ONCE * sizeof(int))] = {0};
    if (files) {
        message.msg_control = control;
        message.msg_controllen = CMSG_SPACE(files * sizeof(int));
        struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        *header = (struct cmsghdr){CMSG_LEN(files * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(header), outbox->files, files * sizeof(int));
    }
    ssize_t sent = sendmsg(outbox->socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0 && files) {
        outbox->file_count -= files;
        memmove(outbox->files, outbox->files + files, outbox->file_count * sizeof(int));
    }
    return sent;
}

void outbox_send(struct outbox *outbox)
{
    size_t done = 0;
    while (done < outbox->size && !outbox->broken) {
        ssize_t sent = send_some(outbox, done);
        if (sent < 0) {
            outbox->broken = errno != EAGAIN && errno != ETOOMANYREFS && errno != ENOBUFS;
            break;
        }
        done += (size_t)sent;
    }
    outbox->size -= done;
    if (done)
        memmove(outbox->bytes, outbox->bytes + done, outbox->size);
    while (!outbox->file_count && outbox->own_file_count)
        file_close(&outbox->own_files[--outbox->own_file_count]);
}

void outbox_send_all(struct outbox *outbox)
{
    for (outbox_send(outbox); outbox->size && !outbox->broken; outbox_send(outbox))
        poll(&(struct pollfd){.fd = outbox->socket, .events = POLLOUT}, 1, -1);
}
