/* This holds what --check has found. */
#pragma once

#include "base/table.h"
#include "wire/check_table.h"

#include <stdbool.h>

struct model_problem {
    uint32_t kind, action, family, argument; /* These and the next two are as in struct problem. */
    int64_t offset;
    uint64_t size;
    uint64_t count;
    uint32_t culprit, allocated, freed; /* These are stacks from the first time, or NO_STACK. */
    uint32_t entry;
};

/* One line may be many instructions, and be reached by many stacks. */
struct problem_key {
    const char *called;
    uint32_t kind, action, argument, entry, culprit_line, allocated_line;
};

/* This remembers what a stack has become once its tail call was looked for. */
struct refined_stack {
    uint32_t stack, entry; /* These are the key. */
    uint32_t refined;
};

struct problems {
    struct model_problem *list;
    size_t count;
    struct table keys;   /* Its rows run parallel to the list, and tell a repeat from a new problem. */
    struct table blocks; /* Each problem has been counted for these blocks. */
    struct table refined;
    uint64_t coverage[COVERAGES];
};

void problems_init(struct problems *problems);
void problems_done(struct problems *problems);
