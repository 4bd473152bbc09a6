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
static bool names_a_stream(const char *path)
{
    struct stat status;
    return strcmp(path, "-") == 0 || text_starts_with(path, "/dev/std") ||
           text_starts_with(path, "/dev/fd/") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

bool output_is_a_stream(const struct output *output)
{
    return !output->file.path;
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
    if (names_a_stream(output->path))
        return strcmp(output->path, "-") == 0 || access(output->path, W_OK) == 0 ||
               cannot_write(output, error);
    if (!output_file_init(&output->file, output->path))
        return cannot_write(output, error);
    CLEANUP(draft_done) struct draft draft;
    return draft_init(&draft, &output->file) || cannot_write(output, error);
}

void output_done(struct output *output)
{
    output_file_done(&output->file);
}

bool output_replace(struct output *output, const void *content, size_t size, struct error *error)
{
    if (output_is_a_stream(output))
        return output_stream_write(output->path, content, size, output->patience) ||
               (errno == EINTR ? fail(error, "gave up on %s, since nothing read it", output->path)
                               : cannot_write(output, error));
    CLEANUP(draft_done) struct draft draft;
    return (draft_init(&draft, &output->file) && file_write(draft.fd, content, size) &&
            output_file_replace(&output->file, &draft)) ||
           cannot_write(output, error);
}

static bool record_in_draft(const struct output *output, const struct draft *draft, struct model *model,
                            struct error *error)
{
    struct error cause;
    return recorder_create(draft->path, model, &cause) ||
           fail(error,
                "cannot write %s: %s. Give -o a file in a folder where you can write, with room to spare",
                output->path, cause.text);
}

/* SQLite writes only to files. */
static bool record_to_stream(struct output *output, struct model *model, struct error *error)
{
    AUTO_FREE char *anywhere = text_format("%s/.", getenv("TMPDIR") ?: "/tmp");
    CLEANUP(draft_done) struct draft draft;
    if (!draft_init(&draft, &(struct output_file){.path = anywhere}))
        return fail(error,
                    "cannot make a temporary file for %s: %s. Set TMPDIR to a folder where you can write",
                    output->path, strerror(errno));
    if (!record_in_draft(output, &draft, model, error))
        return false;
    size_t size;
    AUTO_FREE char *content = file_read_whole(draft.path, &size);
    unlink(draft.path);
    return content ? output_replace(output, content, size, error) : cannot_write(output, error);
}

bool output_record(struct output *output, struct model *model, struct error *error)
{
    if (output_is_a_stream(output))
        return record_to_stream(output, model, error);
    CLEANUP(draft_done) struct draft draft;
    if (!draft_init(&draft, &output->file))
        return cannot_write(output, error);
    if (!record_in_draft(output, &draft, model, error))
        return false;
    if (!output_file_replace(&output->file, &draft))
        return cannot_write(output, error);
    /* SQLite would apply an older recording's journal to this one. */
    AUTO_FREE char *journal = text_format("%s-journal", output->file.path);
    unlink(journal);
    return true;
}

bool output_write(struct output *output, struct report *report, struct error *error)
{
    if (!output->format->write)
        return output_record(output, report->model, error);
    AUTO_FREE char *content = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&content, &size);
    if (!stream)
        return cannot_write(output, error);
    output->format->write(report, stream);
    return fclose(stream) == 0 ? output_replace(output, content, size, error) : cannot_write(output, error);
}
