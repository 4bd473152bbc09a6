#include "ui/export/output_stream.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RETRY_INTERVAL (20 * MILLISECOND) /* Nothing tells a writer that a reader has come. */
#define SILENT_WAIT SECOND

static bool wait_once(struct patience patience, struct pollfd *pipe)
{
    if (!patience.wait)
        return poll(pipe, 1, RETRY_INTERVAL / MILLISECOND) >= 0;
    bool goes_on = patience.wait(patience.context, pipe, RETRY_INTERVAL);
    errno = EINTR;
    return goes_on;
}

static bool is_fifo(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static int open_for_reader(const char *path, struct patience patience)
{
    uint64_t tells_at = clock_now() + SILENT_WAIT;
    for (;;) {
        int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        if (fd >= 0 || errno != ENXIO || !is_fifo(path) || !wait_once(patience, &(struct pollfd){.fd = -1}))
            return fd;
        if (clock_now() >= tells_at) {
            AUTO_FREE char *name = text_for_terminal(path, PATH_MAX, NULL);
            fprintf(stderr, "mextop: waiting for a program to read %s. Ctrl-C gives up.\n", name);
            tells_at = UINT64_MAX;
        }
    }
}

/* Standard output is shared with the host, so it cannot be made non-blocking. A pipe that is ready takes
 * PIPE_BUF bytes without blocking. */
static bool write_in_pieces(int fd, const char *content, size_t size, struct patience patience)
{
    for (size_t done = 0; done < size;) {
        struct pollfd pipe = {fd, POLLOUT, 0};
        poll(&pipe, 1, 0);
        while (!pipe.revents)
            if (!wait_once(patience, &pipe))
                return false;
        size_t piece = MIN(size - done, (size_t)PIPE_BUF);
        if (!file_write(fd, content + done, piece))
            return false;
        done += piece;
    }
    return true;
}

bool output_stream_write(const char *path, const char *content, size_t size, struct patience patience)
{
    if (strcmp(path, "-") == 0)
        return write_in_pieces(STDOUT_FILENO, content, size, patience);
    AUTO_CLOSE int fd = open_for_reader(path, patience);
    return fd >= 0 && write_in_pieces(fd, content, size, patience);
}
