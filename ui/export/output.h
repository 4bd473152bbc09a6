/* An output is a file or stream that a profile is written to, in one of the formats. */
#pragma once

#include "base/error.h"
#include "ui/export/formats.h"

struct output {
    const char *path; /* Standard output is "-". */
    const struct format *format;
};

/* Chooses the format, by `format_name` if there is one, and checks that the file can be written. */
bool output_prepare(struct output *output, const char *format_name, struct error *error);

bool output_is_a_stream(const struct output *output);

/* These replace the file whole or not at all. */
bool output_write(const struct output *output, struct report *report, struct error *error);
bool output_replace(const struct output *output, const void *content, size_t size, struct error *error);
