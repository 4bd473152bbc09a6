/* A report is a whole profile, with all that a text, JSON or export writer needs. */
#pragma once

#include "profile/findings/notes.h"
#include "profile/query/callers.h"

#include <stdio.h>

struct report {
    struct model *model;
    struct period period;
    struct profile profile; /* This has every native function. */
    struct profile folded;
    struct profile *shown;       /* People are shown this one of the two. */
    struct profile with_scripts; /* It is empty unless --callers asks for script frames. */
    struct profile *exported;    /* This is the one of those two unfolded profiles that other programs get. */
    struct notes notes;
};

void report_init(struct report *report, struct model *model);
void report_done(struct report *report);

/* Tells whether writing it takes long enough to say so. */
bool report_is_large(const struct report *report);

void report_write_text(struct report *report, FILE *stream);
void report_write_json(struct report *report, FILE *stream);
