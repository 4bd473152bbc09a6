/* The heap's sums by the user's line, entry and allocator; leaks first, and then by bytes. */
#pragma once

#include "profile/query/period.h"

struct heap_row {
    uint64_t key;
    struct heap_counts counts; /* where several stacks lead to it, the peak is the least that it can be */
    uint32_t entry, function, module;
    enum heap_verdict verdict;
    const char *function_name, *label, *module_name, *allocator;
    const char *entry_name, *entry_label; /* the first is NULL outside any call */
    const char *file;                     /* or NULL */
    unsigned line, build;
    const char *place; /* "fir.c:12", or else the function */
    const char *verdict_text, *text;
};

struct heap_profile {
    struct heap_row *rows;
    size_t count;
};

/* Of one entry, or with 0 of all. */
void heap_profile_init(struct heap_profile *profile, struct model *model, const struct period *period,
                       uint32_t entry);
void heap_profile_done(struct heap_profile *profile);

extern const struct heap_verdict_words {
    const char *id, *text;
} heap_verdict_words[HEAP_VERDICTS];
