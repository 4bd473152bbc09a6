/* A module's role says whether it is an interpreter, a part of one, or an extension with entries. */
#pragma once

#include "base/range.h"
#include "wire/event.h"
#include "wire/stub.h"

struct host;

/* Only the calls from such code count. */
enum entry_callers {
    CALLERS_OF_OTHER_MODULES,
    CALLERS_IN_INTERPRETER,
    CALLERS_ALL
};

struct entry_point {
    char *name; /* This is what the user types to call it. */
    char *symbol;
    struct address_range code;
    enum entry_kind kind;
    unsigned stack_arguments; /* The caller may pass this many words on the stack. */
    bool takes_error_handler; /* Its first argument on the stack is a function that it reports errors to. */
    unsigned argument_count;  /* It is 0 unless the extension has registered the number with its host. */
    enum entry_callers callers;
    const struct host *caller; /* A routine is one of this host's. */
    const char *obstacle;      /* This says why no probe can count it, or is NULL. */
    /* It was found by the shape of a table. Its host examines its first call, and nobody hears of it until it
     * has run. */
    bool is_provisional;
    bool may_dispatch; /* Its name may not be that of the function which a call is meant for. */
    uint8_t form;      /* Only its host knows what this means. */
    uint8_t failure;   /* This is an enum call_failure. */
};

void entry_point_done(struct entry_point *point);

struct module_role {
    const struct host *host;   /* A process that maps the file is this host. */
    const struct host *api_of; /* The file exports functions of this host's API. */
    /* The file uses this host's API, and the host has to search it for entries. */
    const struct host *library_of;
    bool is_extension;    /* It is one even if the search finds nothing. */
    bool calls_routines;  /* The file is the interpreter itself. */
    bool is_part_of_host; /* Its time is the host's, and it is watched only if --module names it. */
    /* This function converts the arguments and results around a gateway. */
    struct address_range converter;
    struct address_range coercer; /* This one converts an array to another type. */
    struct entry_point *entries;
    size_t entry_count;
};

/* Frees the entries that are still in the role. */
void module_role_done(struct module_role *role);
