/* Queries about lines, beside those in query.h. */
#pragma once

#include "profile/query/profile.h"

/* Lines are many, so they are listed only for those who ask. */
void profile_add_lines(struct profile *profile, struct model *model);
void profile_add_hot_lines(struct profile *profile, struct model *model);
void profile_add_source_text(struct model *model, struct line_row *lines, size_t count);

/* A line of an annotated file. */
struct source_row {
    uint64_t key; /* its number */
    const char *text;
    uint64_t allocated_bytes, live_bytes;
    uint32_t place, function; /* NONE if it has no time; else the function that has most there */
    uint64_t self_ns;
    uint64_t total_ns, wait_ns; /* with what it calls or has inlined; the first includes the second */
};

/* Every line of the file, or with no text, those that have time. The caller frees them. */
struct source_row *profile_annotate(const struct profile *profile, struct model *model, uint32_t module,
                                    const char *file, size_t *count);

/* The user's line that leads to most of the function's time, or NONE. */
uint32_t profile_users_line_for(const struct profile *profile, const struct model *model, uint32_t function);

/* The function that the line spends most in, if that is more than in itself; or NONE. */
uint32_t profile_main_callee_at(const struct profile *profile, const struct model *model, uint32_t place);
