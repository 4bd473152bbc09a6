#include "ui/cli/explain.h"

#include "base/file.h"
#include "tracer/options.h"
#include "ui/cli/complain.h"
#include "ui/report/dump_report.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGEST_INPUT = 256 << 20 /* A dump may end a job's long log, but /dev/zero never ends. */
};

struct input {
    char *text;
    size_t size;
    time_t written; /* This is 0 unless the input is a regular file. */
};

/* A named pipe that nobody writes to reads as empty, where a plain open would wait for ever. */
static bool read_input(struct input *input, const char *path, struct error *error)
{
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : dup(STDIN_FILENO);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail(error, "cannot be read: %s", strerror(errno));
    input->written = S_ISREG(status.st_mode) ? status.st_mtime : 0;
    for (size_t capacity = 0; input->size < LARGEST_INPUT;) {
        if (input->size == capacity)
            input->text = memory_resize(input->text, capacity = MAX(2 * capacity, BUFSIZ));
        ssize_t got = read(fd, input->text + input->size, capacity - input->size);
        if (got == 0)
            return input->size || fail(error, "is empty");
        if (got > 0)
            input->size += (size_t)got;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return fail(error, "cannot be read: %s", strerror(errno));
    }
    return fail(error, "is too long for a crash dump. If it is a log, pass on its end with `tail`");
}

static void input_done(struct input *input)
{
    free(input->text);
}

static int complain_about(const char *name, const char *reason)
{
    struct error error;
    fail(&error, "%s %s", name, reason);
    complain(&error);
    return EXIT_MEXTOP_FAILED;
}

int explain_run(const char *path, char *const *source_folders, size_t source_folder_count)
{
    bool is_file = strcmp(path, "-") != 0;
    const char *name = is_file ? path : "standard input";
    struct error error;
    CLEANUP(input_done) struct input input = {0};
    if (!read_input(&input, is_file ? path : NULL, &error))
        return complain_about(name, error.text);
    CLEANUP(crash_dump_done) struct crash_dump dump;
    if (!crash_dump_parse(&dump, input.text, input.size, &error))
        return complain_about(name, error.text);
    /* The crash was no later than the writing of its dump. */
    for (size_t i = 0; i < dump.trace_count; i++)
        dump.traces[i].time = dump.traces[i].time ?: input.written;

    AUTO_FREE char **folders = NULL, *beside_dump = text_folder(path);
    size_t folder_count = 0;
    for (size_t i = 0; i < source_folder_count; i++)
        *APPEND(folders, folder_count) = source_folders[i];
    if (is_file)
        *APPEND(folders, folder_count) = beside_dump;
    dump_report_write(&dump, folders, folder_count, stdout);
    return fflush(stdout) == 0 && !ferror(stdout)
               ? 0
               : complain_about("cannot write to standard output:", strerror(errno));
}
