#include "ui/export/output.h"

#include "base/file.h"
#include "recording/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Devices, pipes and /dev/stdout are written to, never replaced. */
bool output_is_a_stream(const struct output *output)
{
    const char *path = output->path;
    struct stat status;
    return strcmp(path, "-") == 0 || text_starts_with(path, "/dev/std") ||
           text_starts_with(path, "/dev/fd/") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

struct draft {
    char *target, *path;
    int fd;
};

static void draft_done(struct draft *draft)
{
    if (draft->path)
        unlink(draft->path);
    file_close(&draft->fd);
    free(draft->target);
    free(draft->path);
}

/* The draft lies beside the file, or beside what that links to, so that a rename can put it in place. */
static bool draft_init(struct draft *draft, const char *path)
{
    char *target = realpath(path, NULL) ?: text_copy(path);
    AUTO_FREE char *folder = text_folder(target);
    char *name = text_format("%s/.mextop-XXXXXX", folder);
    struct stat old;
    bool exists = stat(target, &old) == 0;
    bool allowed = exists ? access(target, W_OK) == 0 : errno == ENOENT;
    *draft = (struct draft){target, name, allowed ? mkostemp(name, O_CLOEXEC) : -1};
    if (draft->fd < 0) {
        int cause = errno;
        free(draft->path);
        draft->path = NULL;
        errno = cause;
        return false;
    }
    mode_t mask = umask(0);
    umask(mask);
    fchmod(draft->fd, exists ? old.st_mode & 0777 : 0666 & ~mask);
    return true;
}

static bool cannot_write(const struct output *output, struct error *error)
{
    return fail(error,
                "cannot write %s: %s. Give -o a file in a folder where you can write, with room to spare",
                output->path, strerror(errno));
}

bool output_prepare(struct output *output, const char *format_name, struct error *error)
{
    output->format = format_name ? format_with_name(format_name) : format_for_path(output->path);
    if (!output->format && format_name) {
        AUTO_FREE char *names = formats_list(LIST_NAMES);
        return fail(error, "unknown format '%s'. Use %s", format_name, names);
    }
    if (!output->format) {
        AUTO_FREE char *endings = formats_list(LIST_ENDINGS);
        return fail(error, "the name %s gives no format that mextop writes. End it in %s, or add --format",
                    output->path, endings);
    }
    struct stat status;
    if (stat(output->path, &status) == 0 && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return cannot_write(output, error);
    }
    if (output_is_a_stream(output))
        return strcmp(output->path, "-") == 0 || access(output->path, W_OK) == 0 ||
               cannot_write(output, error);
    CLEANUP(draft_done) struct draft draft;
    return draft_init(&draft, output->path) || cannot_write(output, error);
}

static bool write_stream(const char *path, const char *content, size_t size)
{
    if (strcmp(path, "-") == 0)
        return file_write(STDOUT_FILENO, content, size);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    return fd >= 0 && file_write(fd, content, size);
}

bool output_replace(const struct output *output, const void *content, size_t size, struct error *error)
{
    if (output_is_a_stream(output))
        return write_stream(output->path, content, size) || cannot_write(output, error);
    CLEANUP(draft_done) struct draft draft;
    if (!draft_init(&draft, output->path) || !file_write(draft.fd, content, size) || fsync(draft.fd) != 0)
        return cannot_write(output, error);
    /* SQLite would apply an older recording's journal to this one. */
    AUTO_FREE char *journal = text_format("%s-journal", draft.target);
    if (!output->format->write)
        unlink(journal);
    return rename(draft.path, draft.target) == 0 || cannot_write(output, error);
}

bool output_write(const struct output *output, struct report *report, struct error *error)
{
    AUTO_FREE char *content = NULL;
    size_t size = 0;
    if (!output->format->write) {
        struct error cause;
        content = recorder_serialize(report->model, &size, &cause);
        return content ? output_replace(output, content, size, error)
                       : fail(error, "cannot write %s: %s", output->path, cause.text);
    }
    FILE *stream = open_memstream(&content, &size);
    if (!stream)
        return cannot_write(output, error);
    output->format->write(report, stream);
    return fclose(stream) == 0 ? output_replace(output, content, size, error) : cannot_write(output, error);
}
