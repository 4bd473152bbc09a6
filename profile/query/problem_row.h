/* This is a problem that --check has found, with its stacks turned into lines. */
#pragma once

#include "profile/model/problems.h"
#include "profile/query/spots.h"

struct problem_row {
    struct model_problem problem;
    const char *kind, *entry_name; /* The second is NULL outside any call. */
    /* The culprit is not known if only the damage was seen, or if the host's own code did it. */
    struct spot_row culprit, allocated, freed;
    bool is_in_last_call; /* The culprit is one of the calls that can end the entry, and has that one's first
                             line. */
    bool is_in_package;   /* The code is an installed package's, which the user cannot mend. */
    const char *text;
};
