/* This names the frames of one trace of a crash dump, from those of its files that still hold the code that
 * crashed. */
#pragma once

#include "symbols/crash_dump.h"
#include "symbols/symbolizer.h"

struct dump_file {
    const char *path;     /* The dump calls it this. */
    const char *found_at; /* This is `path`, or a file of that name in another folder, or NULL if none. */
    const char *obstacle; /* This says why `path` cannot be read, or is NULL. */
    time_t modified;
    bool is_own;   /* The user may have built it, since it came with neither the system nor the host. */
    bool is_newer; /* It was written after the crash. */
    const struct dump_frame *misfit; /* The file has other code than this frame ran, or this is NULL. */
    /* These are NULL unless the file was found, and fits. */
    struct image *image;
    struct symbolizer *symbolizer;
};

/* A frame of the dump has one level, and one more for each function that is inlined there. */
struct dump_level {
    const struct dump_frame *frame;
    const struct dump_file *file; /* This is NULL for an address in no file. */
    struct source_frame source;   /* Its function is NULL if nothing names it. */
};

struct dump_stack {
    const struct dump_trace *trace;
    struct dump_file *files;
    size_t file_count;
    struct dump_level *levels; /* The innermost is first. The signal handler's frames have none. */
    size_t level_count;
};

/* A file that is missing or does not fit is also looked for by its name in `folders`. Names are kept in
 * `strings`. */
void dump_stack_init(struct dump_stack *stack, const struct dump_trace *trace, char *const *folders,
                     size_t folder_count, struct string_pool *strings);
void dump_stack_done(struct dump_stack *stack);

/* Gives the frame's address as its file counts them. */
uint64_t dump_frame_address(const struct dump_frame *frame, const struct image *image);
