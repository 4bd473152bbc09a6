/* A note is a finding about the user's code, or a warning about the numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
