/* The formats in which a profile can be written, and the files that they go to. */
#pragma once

#include "base/error.h"
#include "profile/notes.h"

#include <stdio.h>

struct report {
    struct model *model;
    struct period period;
    struct profile profile;
    struct notes notes;
};

void report_init(struct report *report, struct model *model);
void report_done(struct report *report);

void report_write_text(struct report *report, FILE *stream);
void report_write_json(struct report *report, FILE *stream);

struct format {
    const char *name;
    const char *suffix;
    void (*write)(struct report *report, FILE *stream); /* NULL if the name is only reserved */
};

struct output {
    const char *path; /* "-" is standard output */
    const struct format *format;
};

/* Chooses the format, by `format_name` if there is one, and checks that the file can be written. */
bool output_prepare(struct output *output, const char *format_name, struct error *error);

bool output_is_a_stream(const struct output *output);

/* Replaces the file whole or not at all. */
bool output_write(const struct output *output, struct report *report, struct error *error);
