/* A module's role says whether it is an interpreter, a part of one, or an extension with entries. */
#pragma once

#include "base/range.h"
#include "wire/event.h"

struct host;

struct entry_point {
    char *name; /* This is what the user types to call it. */
    char *symbol;
    struct address_range code;
    enum entry_kind kind;
    unsigned stack_arguments;  /* The caller may pass this many words on the stack. */
    bool takes_error_handler;  /* Its first argument on the stack is a function that it reports errors to. */
    unsigned argument_count;   /* It is 0 unless the extension has registered the number with its host. */
    const struct host *caller; /* For a routine, only this host's calls count. */
    const char *obstacle;      /* This says why no probe can count it, or is NULL. */
};

void entry_point_done(struct entry_point *point);

struct module_role {
    const struct host *host;   /* A process that maps the file is this host. */
    const struct host *api_of; /* The file exports functions of this host's API. */
    bool calls_routines;       /* The file is the interpreter itself. */
    bool is_part_of_host;      /* Its time is the host's, and it is watched only if --module names it. */
    /* This function converts the arguments and results around a gateway. */
    struct address_range converter;
    struct address_range coercer; /* This one converts an array to another type. */
    struct entry_point *entries;
    size_t entry_count;
};

/* Frees the entries that are still in the role. */
void module_role_done(struct module_role *role);
