/* This reads R's chain of contexts, which has one for each call of a closure. */
#pragma once

#include "symbols/script_stack.h"

enum {
    MOST_R_CANDIDATES = 48
};

struct r_layout {
    uint64_t context_variable, reference_variable;
    /* These are objects. The last stands in for a source reference while byte code runs. */
    uint64_t nil, global, base, base_namespace, in_byte_code;
    unsigned reference_offset; /* A context has its source reference here. */
    /* R hides the two variables that say which byte code is running. They are among these. */
    uint64_t candidates[MOST_R_CANDIDATES];
    size_t candidate_count;
};

struct script_reader *r_stack_new(const struct r_layout *layout, struct string_pool *strings);

/* These two are operations of a struct script_support. */
struct script_reader *r_stack_open(struct image *image, uint64_t bias, struct host_reader memory,
                                   struct string_pool *strings);
enum landmark r_landmark_of(const char *symbol);
