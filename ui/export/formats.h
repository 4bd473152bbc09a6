/* This lists the formats in which a profile can be written. */
#pragma once

#include "ui/report/report.h"

struct format {
    const char *name;
    const char *ending;                                 /* A file name with this ending chooses the format. */
    void (*write)(struct report *report, FILE *stream); /* It is NULL for a recording. */

    /* The rest may be NULL. */
    const char *other_name;
    const char *beginning; /* A file name that begins so chooses the format too, if no ending fits. */
    const char *remark;    /* The help adds this, where the ending does not speak for itself. */
};

/* These return NULL if there is no such format. */
const struct format *format_with_name(const char *name);
const struct format *format_for_path(const char *path);

enum format_listing {
    LIST_NAMES,
    LIST_ENDINGS,
    LIST_ENDINGS_WITH_REMARKS
};

/* Names all formats for a message, as in "a, b or c". The caller frees the result. */
char *formats_list(enum format_listing listing);
