#include "inject/gpu/agent.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    LARGEST_QUEUE = 64 << 20, /* This holds about 700,000 records. */
    NAME_SLOTS = 1 << 16,
    LONGEST_NAME = 4096,
    GREETING_PATIENCE_MS = 5000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner; /* This is 0 while the link is closed. */
static int socket_fd;
static ino_t socket_inode;

static char *queue;
static size_t queued, sent, room;
static uint64_t dropped;

/* Names are looked up by content, since a reloaded module may put another name at the same address. */
static struct {
    uint64_t hash;
    uint32_t number;
} names[NAME_SLOTS];
static uint32_t name_count;

bool link_is_open(void)
{
    return owner == getpid();
}

/* The host may have closed our descriptor, and opened something of its own there. */
static bool is_still_ours(void)
{
    struct stat status;
    return fstat(socket_fd, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == socket_inode;
}

static bool read_greeting(int fd, char *text, size_t size)
{
    size_t length = 0;
    while (length < size && (!length || text[length - 1])) {
        int ready = poll(&(struct pollfd){fd, POLLIN, 0}, 1, GREETING_PATIENCE_MS);
        ssize_t got = ready > 0 ? recv(fd, text + length, size - length, 0) : ready;
        if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN))
            return false;
        length += (size_t)MAX(got, 0);
    }
    return !text[length - 1];
}

bool link_open(const char *name, char *candidates, size_t size)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = MIN(strlen(name), sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, name, length);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred peer;
    struct stat status;
    /* Anyone can listen on an abstract name, and the greeting names a library to load. */
    if (fd < 0 ||
        connect(fd, (void *)&address, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) !=
            0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        (peer.uid && peer.uid != geteuid()) || fstat(fd, &status) != 0 ||
        !read_greeting(fd, candidates, size)) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    pthread_mutex_lock(&lock);
    socket_fd = fd;
    socket_inode = status.st_ino;
    queued = sent = dropped = 0;
    if (name_count)
        memset(names, 0, sizeof names);
    name_count = 0;
    owner = getpid();
    pthread_mutex_unlock(&lock);
    return true;
}

void link_close(void)
{
    pthread_mutex_lock(&lock);
    if (link_is_open() && is_still_ours())
        close(socket_fd);
    owner = 0;
    pthread_mutex_unlock(&lock);
}

static bool enqueue(struct gpu_message message, const char *text)
{
    size_t length = text ? strnlen(text, LONGEST_NAME) : 0, size = sizeof message + roundup(length, 8);
    if (queued + size > room && sent >= queued / 4) {
        if (sent)
            memmove(queue, queue + sent, queued - sent);
        queued -= sent;
        sent = 0;
    }
    if (queued + size > room) {
        size_t wanted = MAX(2 * room, 1 << 16);
        char *larger = wanted <= LARGEST_QUEUE ? realloc(queue, wanted) : NULL;
        if (!larger)
            return false;
        queue = larger;
        room = wanted;
    }
    message.bytes = text ? length : message.bytes;
    memcpy(memset(queue + queued, 0, size), &message, sizeof message);
    if (text)
        memcpy(queue + queued + sizeof message, text, length);
    queued += size;
    return true;
}

/* Returns the name's number, or 0 if there is no room for a new name. */
static uint32_t number_of(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *at = name; *at; at++)
        hash = (hash ^ (uint8_t)*at) * UINT64_C(0x100000001b3);
    size_t slot = hash % NAME_SLOTS;
    while (names[slot].number && names[slot].hash != hash)
        slot = (slot + 1) % NAME_SLOTS;
    if (!names[slot].number && name_count < NAME_SLOTS / 2 &&
        enqueue((struct gpu_message){.kind = GPU_NAME}, name)) {
        names[slot].hash = hash;
        names[slot].number = ++name_count;
    }
    return names[slot].number;
}

void link_send(struct gpu_message message, const char *name)
{
    pthread_mutex_lock(&lock);
    if (dropped && enqueue((struct gpu_message){.kind = GPU_DROPPED, .bytes = dropped}, NULL))
        dropped = 0;
    message.name = name ? number_of(name) : 0;
    if (!enqueue(message, NULL))
        dropped += message.kind == GPU_DROPPED ? message.bytes : 1;
    pthread_mutex_unlock(&lock);
}

void link_send_text(struct gpu_message message, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    enqueue(message, text);
    pthread_mutex_unlock(&lock);
}

/* Returns how much is left, or -1 if the link is broken. */
static ssize_t send_some(void)
{
    pthread_mutex_lock(&lock);
    bool works = link_is_open() && is_still_ours();
    ssize_t taken = works && sent < queued
                        ? send(socket_fd, queue + sent, queued - sent, MSG_NOSIGNAL | MSG_DONTWAIT)
                        : 0;
    works &= taken >= 0 || errno == EAGAIN || errno == EINTR;
    sent += (size_t)MAX(taken, 0);
    if (sent == queued)
        sent = queued = 0;
    ssize_t left = works ? (ssize_t)(queued - sent) : -1;
    pthread_mutex_unlock(&lock);
    return left;
}

bool link_push(uint64_t wait_ns, bool rests)
{
    ssize_t least_left = SSIZE_MAX;
    for (uint64_t end = clock_now() + wait_ns;;) {
        ssize_t left = send_some();
        if (!rests && left < least_left) {
            least_left = left;
            end = clock_now() + wait_ns;
        }
        if (left < 0 || (!left && !rests) || clock_now() >= end)
            return left >= 0;
        struct pollfd source = {socket_fd, (short)((left ? POLLOUT : 0) | (rests ? POLLIN : 0)), 0};
        poll(&source, 1, (int)howmany(clock_between(clock_now(), end), MILLISECOND));
        if (source.revents & ~POLLOUT)
            return false;
    }
}
