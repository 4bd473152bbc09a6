#include "collect/event_stream.h"

#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    READ_SIZE = 256 << 10,
    MOST_FILES_AT_ONCE = 253
};

void event_stream_done(struct event_stream *stream)
{
    file_close(&stream->socket);
    for (size_t i = 0; i < stream->file_count; i++)
        file_close(&stream->files[i]);
    free(stream->files);
    free(stream->bytes);
}

void event_stream_receive(struct event_stream *stream)
{
    stream->size -= stream->taken;
    if (stream->taken)
        memmove(stream->bytes, stream->bytes + stream->taken, stream->size);
    stream->taken = 0;
    if (stream->capacity < stream->size + READ_SIZE) {
        stream->capacity = 2 * stream->size + READ_SIZE;
        stream->bytes = memory_resize(stream->bytes, stream->capacity);
    }

    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MOST_FILES_AT_ONCE * sizeof(int))];
    struct iovec data = {stream->bytes + stream->size, READ_SIZE};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    ssize_t got = recvmsg(stream->socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            file_close(&stream->socket);
        return;
    }
    stream->size += (size_t)got;
    for (struct cmsghdr *header = CMSG_FIRSTHDR(&message); header; header = CMSG_NXTHDR(&message, header))
        for (size_t at = 0; at + sizeof(int) <= header->cmsg_len - CMSG_LEN(0); at += sizeof(int))
            memcpy(APPEND(stream->files, stream->file_count), CMSG_DATA(header) + at, sizeof(int));
}

/* Files are matched by identity, since the kernel drops some when we have too many open. */
static int take_file(struct event_stream *stream, const struct event *module)
{
    for (size_t i = 0; i < stream->file_count; i++) {
        struct stat status;
        int fd = stream->files[i];
        if (fstat(fd, &status) == 0 && status.st_dev == module->module.device &&
            status.st_ino == module->module.inode) {
            stream->files[i] = stream->files[--stream->file_count];
            return fd;
        }
    }
    return -1;
}

const struct event *event_stream_next(struct event_stream *stream, int *fd)
{
    size_t left = stream->size - stream->taken;
    if (left < sizeof(struct event))
        return NULL;
    const struct event *event = (const void *)(stream->bytes + stream->taken);
    if (left < event_size(event))
        return NULL;
    stream->taken += event_size(event);
    *fd = event->type == EVENT_MODULE || event->type == EVENT_ROOT || event->type == EVENT_TABLES
              ? take_file(stream, event)
              : -1;
    return event;
}
