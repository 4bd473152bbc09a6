/* This query gives the time of script lines and script functions, by what was running beneath them. */
#pragma once

#include "profile/model/scripts.h"
#include "profile/query/period.h"
#include "profile/ranks/spread.h"

/* The first is the wall time of the interpreter's thread, and the next five are its parts. */
struct script_times {
    uint64_t total_ns;
    uint64_t interpreter_ns, extension_ns, library_ns, gc_ns, wait_ns;
    /* This is the CPU time of other threads, and of forked processes that the interpreter waits for. */
    uint64_t worker_ns;
    /* The line's threads waited this long for the host's global lock. Its own thread's part is in wait_ns. */
    uint64_t locked_out_ns;
    uint64_t cpu_ns; /* The interpreter's thread had a CPU for this part of the total. */
};

/* This is a line or a function. Its key is its place's id or its function's. */
struct script_row {
    uint64_t key;
    struct script_times times;
    uint64_t self_ns;     /* No other row of its list is running below it for this part of the total. */
    struct spread spread; /* Only a line has this. It is of the total. */
    uint32_t function;
    const char *function_name;
    const char *file; /* A function that has no file has NULL. */
    unsigned line;
    const char *place; /* It reads like "job.R:8", or names a function's file or package. */
    const char *text;  /* It is NULL until script_add_text. */
    uint32_t entry;    /* The line spends most of its extensions' time in this entry, or it is 0. */
    const char *entry_label;
    bool is_own;
    bool has_text; /* Otherwise `text` says why it has none. */
};

/* This is a cell that has a script stack. */
struct script_leaf {
    const struct cell *cell;
    uint32_t frame, script_frame; /* These are its innermost frame, and its innermost script frame. */
    struct script_times times;
    bool is_of_background; /* Its thread only wakes now and then, as for a progress bar. */
};

struct script_profile {
    struct script_times all;
    uint64_t whole_ns;    /* Shares are taken of this. */
    uint64_t notable_ns;  /* Less than this is only the hosts' start-up. */
    uint64_t lineless_ns; /* This part of it ran in functions of the user's whose lines are not known. */
    bool has_inner_lines; /* Some line of the user's is known that is not a statement of the outermost script.
                           */
    /* Both lists have the most total time first. */
    struct script_row *lines, *functions;
    size_t line_count, function_count;
    struct script_leaf *leaves;
    size_t leaf_count;
};

/* A field of 0 narrows nothing. */
struct script_focus {
    uint32_t entry;
    int32_t pid, tid;
    bool is_folded; /* The insides of installed packages are left out. */
};

void script_profile_init(struct script_profile *profile, struct model *model, const struct period *period,
                         struct script_focus focus);
void script_profile_done(struct script_profile *profile);

void script_add_text(struct script_profile *profile, struct model *model);

/* Returns the place of a frame's innermost script line, or NONE. If packages are folded, that is the
 * innermost of the user's, where there is one. */
uint32_t script_line_to_charge(const struct model *model, uint32_t script_frame, bool is_folded);

/* Lists every line of a script, with its number as the key. If the text is missing, only the lines that have
 * time are listed. The caller frees them. */
struct script_row *script_annotate(const struct script_profile *profile, struct model *model,
                                   const char *file, size_t *count);

/* Tells whether the scripts spend more time outside extensions than in them, and enough to speak of. */
bool script_has_most_time(const struct script_profile *profile);

/* Says how to get the lines that the host has not kept, or returns NULL. The caller frees it. */
char *script_how_to_get_lines(const struct script_profile *profile, const struct model *model);

/* Tells whether much of the time is in functions that have no lines. */
bool script_lacks_many_lines(const struct script_profile *profile);
