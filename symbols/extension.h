/* The kinds of extension and their hosts. Each kind is one row of one table, with one file behind it. */
#pragma once

#include "symbols/image.h"

/* An interpreter. */
struct host {
    const char *id; /* as in the JSON report */
    const char *title;
    const char *debug_build; /* the command that builds an extension optimised and with line information */
};

struct entry_point {
    char *name; /* what the user types */
    const char *symbol;
    struct address_range code;
    unsigned stack_arguments; /* words that the caller passes on the stack */
};

/* What a file is to us. */
struct module_role {
    const struct host *host; /* set for the library that calls extensions */
    struct entry_point *entries;
    size_t entry_count;
};

struct extension_kind {
    const struct host *hosts;
    size_t host_count;
    void (*inspect)(struct image *image, const char *file_name, struct module_role *role);
};

extern const struct extension_kind mex_extensions;

void module_role_init(struct module_role *role, struct image *image, const char *file_name);
void module_role_done(struct module_role *role);

/* NULL for an ordinary program. */
const struct host *host_with_id(const char *id);
