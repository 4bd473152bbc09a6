/* A note is a finding about the user's code, or a warning about the numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct note {
    const char *id;    /* This names a finding, and is NULL for a warning. */
    const char *entry; /* It is NULL if the note is about no single entry. */
    char *text;
    uint64_t at_stake_ns;
    /* This many ranks each lose the time at stake. With 0, that time is a sum over ranks already. */
    size_t ranks_held_up;
    bool explains_emptiness;
    bool is_routine; /* It is not worth room on the live view's first screen. */
    bool is_urgent;  /* It is about wrong results, which come before lost time. */
    /* Notes of one id and one remedy are merged, and `subject` then lists this one. A finding with none
     * stands alone. `remedy` is any address that tells the remedies of an id, or the kinds of warning, apart.
     */
    const char *subject;
    const void *remedy;
};

struct notes {
    struct note *notes;
    size_t count;
    size_t finding_count; /* The findings come first, in order of the time at stake. */
};
