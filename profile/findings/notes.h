/* What a profile has to say in words: findings about the user's code, and warnings about the numbers. */
#pragma once

#include "profile/query/profile.h"

struct note {
    const char *id;    /* of a finding; NULL for a warning */
    const char *entry; /* or NULL */
    char *text;
    uint64_t at_stake_ns;
    bool explains_emptiness;
};

struct notes {
    struct note *notes;
    size_t count;
    size_t finding_count; /* these come first, with the most at stake first */
};

/* `profile` must be of all entries. Whenever it has no functions, one note explains that. */
void notes_init(struct notes *notes, struct model *model, const struct profile *profile);
void notes_done(struct notes *notes);

/* What builds the module with line information, to follow "rebuild with"; to be freed. */
char *notes_rebuild_command(const struct model *model, const struct model_module *module);

/* Without what a finding can never be made. */
enum finding_need {
    NEEDS_NOTHING,
    NEEDS_SAMPLES,
    NEEDS_HEAP
};

enum finding_need notes_need_of_finding(const char *id);
bool notes_is_finding_id(const char *id);
bool notes_have_finding(const struct notes *notes, const char *id);
