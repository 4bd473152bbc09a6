/* These queries tell which function calls which. Their times include waiting. */
#pragma once

#include "profile/query/profile.h"

struct call_row {
    uint64_t key; /* This is the other function. */
    const char *label, *module_label;
    const char *place; /* The call that has most of the time is made here. */
    uint64_t ns;
};

/* The caller frees the rows. */
struct call_row *profile_callers(const struct profile *profile, struct model *model, uint32_t function,
                                 size_t *count);
struct call_row *profile_callees(const struct profile *profile, struct model *model, uint32_t function,
                                 size_t *count);

struct path_times {
    uint64_t self_ns, total_ns;
};

/* Returns the times of all paths, indexed by id. The caller frees them. */
struct path_times *profile_path_times(const struct profile *profile, const struct model *model);

const char *profile_module_label_of(struct model *model, uint32_t function);
