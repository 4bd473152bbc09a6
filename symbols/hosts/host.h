/* A host is an interpreter that calls native extensions. This table of operations holds all that is known of
 * one without a live process: how to recognise its files, its API's names, and the advice for its users.
 * An operation may be NULL unless its comment says otherwise. */
#pragma once

#include "symbols/exports.h"
#include "symbols/hosts/build_command.h"
#include "symbols/module_role.h"
#include "symbols/outline.h"
#include "symbols/script_stack.h"
#include "wire/heap_table.h"
#include "wire/hosts/hosts.h"
#include "wire/problem.h"

/* A host can be asked whether a piece of text is one of these. */
enum host_name {
    NAME_OF_MEMORY_MAP,       /* The text is a process's whole memory map, and shows this host. */
    NAME_OF_WORKER_ARGUMENT,  /* The argument marks a process that works for an older one of its program. */
    NAME_OF_EXTENSION,        /* The file name shows that this host loads the file. */
    NAME_OF_PACKAGE_LIBRARY,  /* The path is an extension's, although the file shows no entry. */
    NAME_OF_INSTALLED_FILE,   /* The host's package manager puts extensions in such a place. */
    NAME_OF_TEMPORARY_BUILD,  /* Each build of this extension gets a path of its own. */
    NAME_OF_LIBRARY_HEADER,   /* The source file is compiled into extensions, but is not the user's. */
    NAME_OF_LIBRARY_FUNCTION, /* The same goes for the function of this bare name. */
    NAME_OF_WRAPPER_SOURCE, /* A tool wrote this source file, to connect the user's functions to the host. */
    NAME_OF_WRAPPER,        /* The same goes for this function, wherever it lies. */
    NAME_OF_VAGUE_FUNCTION, /* The name does not say what the function computes, but its callees may. */
    NAME_OF_ERROR_RAISER,   /* The function raises an error or a warning, which may run script code. */
    NAME_OF_COERCION,       /* The function converts a value to another type. */
    NAME_OF_ARGUMENT_IMPORTER,   /* The function turns an argument into the C++ type that a wrapper passes on.
                                  */
    NAME_OF_APPENDER,            /* The function copies a whole array in order to add or remove an element. */
    NAME_OF_RESIZER,             /* The function copies a whole array in order to change its size. */
    NAME_OF_TOOLCHAIN_SOURCE,    /* The host's build command adds this source file to every extension. */
    NAME_OF_GATEWAY,             /* Every extension has a function of this name. */
    NAME_OF_CALLBACK,            /* The host's function runs script code for an extension. */
    NAME_OF_INTERPRETER_LIBRARY, /* All of the library's code serves to run scripts. */
    NAME_OF_UNSEEN_ARRAY_USER, /* An entry with this symbol makes arrays in a way that --heap cannot hook. */
    NAME_OF_ARGUMENT_COPIER,   /* The host's function copies a value for an extension. */
    NAME_OF_ARRAY_HEADER,      /* The source file allocates arrays that a script may go on holding. */
    NAME_OF_ARRAY_USER,        /* The extension's file name shows that it may use such arrays. */
    NAME_OF_SCRIPT,            /* Only this host runs a file of such a name. */
    NAME_OF_GENERATED_SCRIPT,  /* The script file holds generated wrappers of entries. */
    NAME_OF_EVALUATOR,         /* The script function only evaluates code that its caller has written. */
    NAME_OF_GLOBAL_LOCK_TAKER, /* An extension calls this function to get its turn at running scripts. */
    HOST_NAMES
};

/* These are the functions of an allocator, or of a host's API, that --heap hooks. */
struct heap_api {
    const struct heap_pattern {
        const char *names; /* It is a pattern for fnmatch with FNM_EXTMATCH. */
        uint8_t function;  /* This is an enum heap_function, with how it takes its arguments. */
    } * patterns;
    size_t pattern_count;
    /* The host waits during the search, so this quick test spares most symbols the slow patterns. */
    bool (*may_match)(const char *symbol);
    const struct heap_api *more; /* It may be NULL. */
    bool is_uncheckable; /* Its allocator could not take a guarded block, so --check leaves it alone. */
};

/* These are the functions of a host's API that the full agent calls. */
struct agent_api {
    const struct agent_function {
        enum host_function id;
        const char *symbol;
    } * functions;
    size_t function_count;
    const char *const *preferred_suffixes; /* Symbols with these endings come first. The list ends in NULL. */
};

#define AGENT_FUNCTION(name) {HOST_##name, #name},

/* This describes a host's garbage collector. */
struct collector_facts {
    const char *function;
    /* This exported function calls it first, which finds it in a stripped file. With NULL, the reader of
     * stacks tells when it runs. */
    const char *called_by;
    const char *job, *advice, *script_advice;
    /* Tells whether what a package's script function allocates is up to its caller. */
    bool (*allocates_for_caller)(const char *package, const char *function);
};

/* These are the words for what --check finds. Any advice may be NULL. */
struct check_words {
    const char *outputs, *inputs, *output_count, *input_count; /* An entry's parameters have these names. */
    const char *release_advice[BLOCK_FAMILIES];
    const char *keeping_advice[BLOCK_FAMILIES]; /* This tells how to keep the host from freeing a block. */
    const char *hand_over_advice, *input_advice, *thread_advice;
    const char *unchecked; /* This ends a list of what --check never sees. */
};

/* A host is converting an array to another type. */
struct coercion {
    const char *from, *to;
    uint64_t bytes; /* This is the size of the new array. */
};

/* These are the words for a lock that lets only one thread run scripts at a time. */
struct global_lock {
    const char *job;
    const char *advice, *extension_advice; /* The second is for an extension of the user's that keeps it. */
};

/* This serves a host whose script stack can be read from outside. */
struct script_support {
    const char *evaluator; /* A thread that has this exported function on its stack runs scripts. */
    bool runs_on_many_threads;
    const struct global_lock *global_lock;
    /* This serves a host whose prompt and idle threads run packages' scripts. It tells whether the user has
     * written any part of the stack. */
    bool (*has_own_frame)(const struct script_stack *stack);
    /* Returns NULL for a version whose layout is not proven. The caller frees the reader. */
    struct script_reader *(*open)(struct image *interpreter, uint64_t bias, struct host_reader memory,
                                  struct string_pool *strings);
    enum landmark (*landmark_of)(const char *symbol);
    const char *proven_versions;
    /* This serves a host that does not always keep lines. `script` is the path of the one that it was started
     * with, or NULL. The caller frees the advice. */
    char *(*how_to_get_lines)(const char *script);
    const char *loop_advice;
};

struct host {
    /* Every host has these. */
    const char *id; /* The JSON report and recordings hold it. */
    const char *title;
    const char *program;     /* Users start the host with this command. */
    const char *extension;   /* This is what its users call an extension. */
    const char *how_to_load; /* This follows "Check that" in the advice for a run that loaded none. */
    /* Adds to `role` what the file is to this host. */
    void (*inspect)(struct image *image, const char *path, struct module_role *role);
    /* Gives the command that builds the module with the options asked for, or NULL if there is none. The
     * caller frees the result. */
    char *(*rebuild_command)(const struct build *build);
    /* Tells the user how to load a new build of the module. The caller frees the result. */
    char *(*reload_advice)(const char *module_path);

    /* Other hosts may load this one, and the process is then theirs. */
    bool is_embeddable;
    bool has_native_library; /* With no extension to show, its own native code is worth listing. */
    /* These serve the files that a role calls this host's libraries. The first adds their entries, and the
     * second gives a further name that --module may use. The caller frees that. */
    void (*find_entries)(struct image *image, const char *path, bool is_watched, struct module_role *role);
    char *(*module_name)(const char *path);
    /* Its extensions also run outside their entries, in such code as this. */
    const char *uncounted_code;

    /* Tells the user how to build an unoptimised module with optimisation, if its tool needs more than an
     * option. The caller frees the result. */
    char *(*optimizing_advice)(const char *module_path);

    bool (*recognises[HOST_NAMES])(const char *text);

    /* Extensions tell the host of their routines by calling this function. */
    const char *registration_function;

    /* These serve --heap. */
    const struct heap_api *heap_api;
    const char *array_owner; /* The heap's list shows this beside arrays and objects that a script holds. */
    /* Its objects own memory that packages and constructors have allocated, and it frees them all as it
     * exits. */
    bool (*is_constructor)(const char *entry);
    const char *(*releaser_of)(const char *allocator);
    /* The first gives the whole remedy for a leak, and the second its last sentence. Both give NULL if the
     * general one fits. */
    const char *(*allocator_advice)(const char *allocator);
    const char *(*leak_advice)(const char *module_name, bool is_on_error);

    const struct check_words *check_words;
    enum caller_style routine_check_style; /* --check takes this for a routine that has no caller style. */

    /* These serve --callers, and the first also --heap. */
    const struct agent_api *agent_api;
    enum caller_style (*caller_style)(enum entry_kind kind, const char *symbol);
    bool needs_argument_count; /* Nothing in a call says how many arguments it has. */

    /* These tell the user how to avoid the host's copies around a call. */
    const char *argument_copy_advice, *result_copy_advice;
    /* These tell how to avoid a conversion to another type, which may be NULL, and a copy into a C++ type.
     * The caller frees the first. */
    char *(*coercion_advice)(const char *type);
    const char *import_advice;
    /* This gives the job that users know a library's function by, or NULL. */
    const char *(*job_of)(const char *bare_name);

    /* Gives the name that the user wrote for a function which a tool has renamed, or NULL. The caller frees
     * it. */
    char *(*name_in_source)(const char *symbol, const char *module_path);

    /* Finds the line that declares the function which a wrapper calls, or returns 0. */
    unsigned (*line_wrapped_by)(const char *wrapper, char *const *lines, size_t count);

    /* Finds the two arrays among the words that a thread holds while it is in its role's coercer. */
    bool (*describe_coercion)(const uint64_t *words, size_t count, struct host_reader reader,
                              struct coercion *coercion);

    const struct collector_facts *collector;

    /* Scripts call most of a package's entries through the package's own script code. */
    bool wraps_entries;
    bool has_busy_packages; /* Their scripts make many small calls, so advice needs a line of the user's. */

    const struct script_support *scripts;
    void (*outline)(const char *text, struct outline *outline);
    /* This serves a host that reads its script as it goes, and keeps no line numbers. It tells whether an
     * argument on its command line names the file. */
    bool (*names_script)(const char *argument, const char *path);
};
