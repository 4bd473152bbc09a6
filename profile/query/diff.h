/* Two profiles compared by name. */
#pragma once

#include "profile/query/gpu.h"
#include "profile/query/profile.h"

enum {
    BEFORE,
    AFTER
};

struct diff_row {
    uint64_t key;
    const char *name, *module;
    const char *label;
    uint64_t ns[2];          /* an entry's total time, or a function's self time */
    uint64_t calls[2];       /* of an entry */
    uint64_t per_call_ns[2]; /* likewise; 0 with no calls */
    uint64_t size_ns;        /* of the change */
    const char *files[2];    /* where it is defined, if known */
    bool is_sum;             /* of namesakes in different files */
    bool is_noise, per_call_is_noise;
    bool is_uncounted[2]; /* an entry with no probe */
    bool is_other_work;   /* the numbers of calls differ, so less time need not be more speed */
    double variance[2];   /* of `ns` for a function, and of `per_call_ns` for an entry */
};

struct diff {
    struct diff_row *entries, *functions; /* the largest change first */
    size_t entry_count, function_count;
};

struct diff_side {
    const struct model *model;
    const struct profile *profile;
    const struct entry_row
        *entry; /* the only one, with the functions' times then for each call of it; or NULL */
};

/* Builds of one module are summed. Its strings are the models'. */
void diff_init(struct diff *diff, const struct diff_side sides[2]);
void diff_done(struct diff *diff);

/* Kernels or copies, with their entry for a module and their launches for calls. The caller frees them. */
struct diff_row *diff_of_gpu(const struct gpu_list lists[2], size_t *count);

/* By function, since lines move. `ns` holds the bytes allocated and `per_call_ns` those live; `calls` counts
 * allocations. */
struct diff_row *diff_of_heap(const struct heap_profile heaps[2], size_t *count);

/* Two builds of one entry. */
struct diff_row diff_of_entries(const struct entry_row *before, const struct entry_row *after);
