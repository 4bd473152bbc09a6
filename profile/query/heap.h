/* This query groups the heap's sums by the user's line, entry and allocator. Leaks come first, and the rest
 * are in order of bytes. */
#pragma once

#include "profile/query/period.h"

struct heap_row {
    uint64_t key;
    /* Where several stacks lead to the site, the peak is the least that it can be. */
    struct heap_counts counts;
    uint32_t entry, function, module;
    enum heap_verdict verdict;
    enum heap_resource resource;
    uint64_t unreleased; /* This counts the files that are still open, or the objects still preserved. */
    const char *function_name, *label, *module_name, *allocator;
    bool calls_runtime;                   /* The allocator is in the C or C++ library. */
    const char *entry_name, *entry_label; /* The name is NULL outside any call. */
    const char *file;                     /* It is NULL without line information. */
    unsigned line, build;
    const char *place; /* It reads like "fir.c:12", or else names the function. */
    const char *verdict_text, *text;
};

struct heap_profile {
    struct heap_row *rows;
    size_t count;
};

/* Covers one entry, or with 0 all of them. */
void heap_profile_init(struct heap_profile *profile, struct model *model, const struct period *period,
                       uint32_t entry);
void heap_profile_done(struct heap_profile *profile);

extern const struct heap_verdict_words {
    const char *id, *text;
} heap_verdict_words[HEAP_VERDICTS];
