/* An output is a file or stream that a profile is written to, in one of the formats. */
#pragma once

#include "base/error.h"
#include "ui/export/formats.h"
#include "ui/export/output_file.h"
#include "ui/export/output_stream.h"

struct output {
    const char *path; /* This is the name that the user gave. Standard output is "-". */
    const struct format *format;
    struct output_file file;  /* A stream has none. */
    struct patience patience; /* The caller may set this, for a stream. */
};

/* Chooses the format, by `format_name` if there is one, and checks that the file can be written. Fill in
 * `path` first, and call output_done whatever it returns. */
bool output_prepare(struct output *output, const char *format_name, struct error *error);
void output_done(struct output *output);

bool output_is_a_stream(const struct output *output);

/* These replace the file whole or not at all. With no model, the recording is an empty one. */
bool output_write(struct output *output, struct report *report, struct error *error);
bool output_record(struct output *output, struct model *model, struct error *error);
bool output_replace(struct output *output, const void *content, size_t size, struct error *error);
