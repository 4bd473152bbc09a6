/* This query says where the run's crash happened and why, in the user's terms. */
#pragma once

#include "profile/model/records.h"
#include "profile/query/spots.h"

struct crash_report {
    struct crash crash;
    const char *cause;      /* This is its id in reports. */
    const char *entry_name; /* It may be NULL. */
    /* This is the innermost line of the user's, or else of the whole stack. It may not be known. */
    struct spot_row spot;
    struct spot_row script;
    struct spot_row *frames; /* The innermost comes first. */
    size_t frame_count;
    size_t frames_to_entry; /* The rest are the host's, on its way to the extension. */
    const char *headline;   /* It reads like "SIGSEGV in fill at fir.c:12". */
    const char *text;       /* This follows the headline. */
};

/* With no crash, its signal is 0. */
void crash_report_init(struct crash_report *report, struct model *model);
void crash_report_done(struct crash_report *report);
