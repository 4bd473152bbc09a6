/* This puts a profile into words: findings about the user's code, and warnings about the numbers. */
#pragma once

#include "profile/findings/note.h"
#include "profile/query/profile.h"

/* `profile` must be of all entries. Whenever it has no functions, one note explains that. */
void notes_init(struct notes *notes, struct model *model, const struct profile *profile);
void notes_done(struct notes *notes);

/* A finding can never be made without what it needs. */
enum finding_need {
    NEEDS_NOTHING,
    NEEDS_SAMPLES,
    NEEDS_HEAP,
    NEEDS_CHECK,
    NEEDS_TRUE_TIMES,  /* --check makes code slower in ways that cannot be told from the code's own time. */
    NEEDS_TRUE_SHARES, /* This takes samples as well. */
};

enum finding_need notes_need_of_finding(const char *id);
bool notes_is_finding_id(const char *id);
bool notes_have_finding(const struct notes *notes, const char *id);

static inline bool notes_need_true_times(enum finding_need need)
{
    return need == NEEDS_TRUE_TIMES || need == NEEDS_TRUE_SHARES;
}
