/* This compares two profiles, matching their rows by name. */
#pragma once

#include "profile/query/gpu.h"
#include "profile/query/noise.h"

enum {
    BEFORE,
    AFTER
};

struct diff_row {
    uint64_t key;
    const char *name, *module;
    const char *label;
    uint64_t ns[2];          /* This is an entry's total time, or a function's self time. */
    uint64_t calls[2];       /* Only an entry has calls. */
    uint64_t per_call_ns[2]; /* It is 0 where there are no calls. */
    uint64_t size_ns;        /* This is the size of the change. */
    const char *files[2];    /* It is defined in these files, if they are known. */
    const char *places[2];   /* A script line has these. */
    bool is_sum;             /* It sums namesakes in different files. */
    bool is_noise, per_call_is_noise, cpu_is_noise;
    bool is_unsampled;                 /* One of the runs has no CPU times. */
    bool is_uncounted[2];              /* The entry has no probe. */
    bool is_other_work;                /* The numbers of calls differ, so less time need not be more speed. */
    double variance;                   /* For a function, this is the variance of the change. */
    struct entry_evidence evidence[2]; /* A function has only the speeds. */
    double lost_share[2], speed_ratio; /* These are as in struct entry_verdict. */
};

struct diff {
    struct diff_row *entries, *functions; /* The largest change comes first. */
    size_t entry_count, function_count;
    struct run_conditions runs[2];
};

struct diff_side {
    const struct model *model;
    const struct profile *profile;
    /* If it is not NULL, only this entry is compared, and the functions' times are for one call of it. */
    const struct entry_row *entry;
};

/* Builds of one module are summed. The result's strings belong to the models. */
void diff_init(struct diff *diff, const struct diff_side sides[2]);
void diff_done(struct diff *diff);

/* Compares kernels or copies. A row's module is their entry, and its calls are their launches. The caller
 * frees the rows. */
struct diff_row *diff_of_gpu(const struct gpu_list lists[2], size_t *count);

/* Compares allocations by function, since lines move. `ns` holds the bytes allocated, `per_call_ns` holds
 * those live, and `calls` counts allocations. */
struct diff_row *diff_of_heap(const struct heap_profile heaps[2], size_t *count);

/* Compares the total times of script lines, or of script functions. Edits move lines, so they are matched by
 * their text, which they must have, and only then by their number. A line's name is its text, and its label
 * is its latest place. The caller frees the rows. */
struct diff_row *diff_of_scripts(const struct profile *const profiles[2], bool by_lines, size_t *count);

/* Compares two builds of one entry. */
struct diff_row diff_of_entries(struct run_conditions run, const struct entry_row *before,
                                const struct entry_row *after);
