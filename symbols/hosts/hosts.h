/* The kinds of extension and their hosts. Each kind is one row of one table, with one file behind it. */
#pragma once

#include "symbols/exports.h"

/* An interpreter. */
struct host {
    const char *id; /* as in the JSON report */
    const char *title;
    const char *extension;   /* what its users call one */
    const char *how_to_load; /* advice for a run that loaded none */
                             /* What builds one optimised and with line information; the sources follow. */
    const char *debug_build;
};

extern const struct host matlab_host, octave_host, r_host;

/* NULL for an ordinary program. */
const struct host *host_with_id(const char *id);

/* `host` and `sources` may be NULL. The caller frees it. */
char *host_rebuild_command(const struct host *host, const char *module_path, const char *sources);

enum entry_kind {
    ENTRY_GATEWAY,     /* a MEX file's only one: every call from outside the file counts */
    ENTRY_NAMED,       /* by --entry: every call counts */
    ENTRY_ROUTINE,     /* one of many: only the interpreter's calls count */
    ENTRY_UNCONFIRMED, /* a routine, if the interpreter turns out to call it */
};

struct entry_point {
    char *name; /* what the user types */
    char *symbol;
    struct address_range code;
    enum entry_kind kind;
    unsigned stack_arguments;  /* words that the caller may pass on the stack */
    unsigned argument_count;   /* as R has it registered, or 0 */
    const struct host *caller; /* of a routine or a suspect */
    const char *obstacle;      /* why no probe can count it, or NULL */
};

/* What a file is to us. */
struct module_role {
    const struct host *host;        /* set for a library that calls extensions */
    bool calls_routines;            /* it is the interpreter itself */
    bool is_part_of_host;           /* its time is the host's, and it is watched only if --module names it */
    struct address_range converter; /* the function that converts arguments and results around a gateway */
    struct entry_point *entries;
    size_t entry_count;
};

void module_role_init(struct module_role *role, struct image *image, const char *file_name);

/* Frees the entries that are still in it. */
void module_role_done(struct module_role *role);

void entry_point_done(struct entry_point *point);

typedef void extension_kind(struct image *image, const char *file_name, struct module_role *role);
extension_kind inspect_for_mex, inspect_for_oct, inspect_for_r;
