/* The call tree, as the rows that are unfolded. Times include waiting. */
#pragma once

#include "profile/query/profile.h"

struct tree_row {
    uint64_t key; /* stands for the functions from its root to it */
    uint32_t function, depth;
    bool has_branches, is_open;
    uint64_t total_ns, self_ns;
};

struct tree_choice {
    uint64_t key;
    bool is_open;
};

struct tree_request {
    bool bottom_up;              /* the roots are where the time is spent, and their branches are callers */
    const struct table *choices; /* other rows are open if they are hot */
    const char *filter;          /* keeps the rows that lead to such a name; "" keeps all */
};

/* The caller frees them. */
struct tree_row *profile_tree(const struct profile *profile, const struct model *model,
                              const struct tree_request *request, size_t *count);
