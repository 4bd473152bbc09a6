/* These queries give the time of source lines. */
#pragma once

#include "profile/query/profile.h"

/* Lines are many, so they are listed only for those who ask. */
void profile_add_lines(struct profile *profile, struct model *model);
void profile_add_hot_lines(struct profile *profile, struct model *model);
void profile_add_source_text(struct model *model, struct line_row *lines, size_t count);

/* This is a line of an annotated file. */
struct source_row {
    uint64_t key; /* This is the line's number. */
    const char *text;
    uint64_t allocated_bytes, live_bytes;
    /* Both are NONE if it has no time. The function is the one with most time there. */
    uint32_t place, function;
    uint64_t self_ns;
    /* These include what it calls or has inlined. The total includes the waiting. */
    uint64_t total_ns, wait_ns;
    struct kernel_time kernel;
};

/* Lists every line of the file. If its text is missing, only the lines that have time are listed. The caller
 * frees them. */
struct source_row *profile_annotate(const struct profile *profile, struct model *model, uint32_t module,
                                    const char *file, size_t *count);

/* Returns the user's line that leads to most of the function's time, or NONE. */
uint32_t profile_users_line_for(const struct profile *profile, const struct model *model, uint32_t function);

/* Returns the function that the line spends most in, or NONE if it spends no less in itself. */
uint32_t profile_main_callee_at(const struct profile *profile, const struct model *model, uint32_t place);
