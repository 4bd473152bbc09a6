/* This query lists the rows of the call tree that are unfolded. Its times include waiting. */
#pragma once

#include "profile/query/profile.h"

struct tree_row {
    uint64_t key; /* This stands for the chain of functions from its root to it. */
    uint32_t function, depth;
    bool has_branches, is_open;
    uint64_t total_ns, self_ns;
};

struct tree_choice {
    uint64_t key;
    bool is_open;
};

struct tree_request {
    bool bottom_up; /* The roots are where the time is spent, and their branches are callers. */
                    /* The user has folded or unfolded these rows. The others are open if they are hot. */
    const struct table *choices;
    const char *filter; /* Only rows that lead to such a name are kept, and "" keeps all. */
};

/* The caller frees the rows. */
struct tree_row *profile_tree(const struct profile *profile, const struct model *model,
                              const struct tree_request *request, size_t *count);
