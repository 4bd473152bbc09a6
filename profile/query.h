/* The one way that views and reports read the model, so that they cannot disagree.
 * A profile is a snapshot: its lists are sorted most expensive first, and its strings are the model's. */
#pragma once

#include "profile/model.h"

struct module_row {
    struct model_module module;
    uint64_t self_ns;
    uint64_t reached_ns, ns_without_lines; /* where it is the innermost watched module on the stack */
};

/* Each kind of row that a list shows starts with a key that stays the same from one snapshot to the next. */
struct entry_row {
    uint64_t key;
    struct model_entry entry; /* without its buckets */
    const char *label, *module;
    unsigned build;
    uint64_t calls, errors, open;
    uint64_t total_ns, self_ns, worker_ns, wait_ns;
    uint64_t cpu_ns;                         /* of the calling thread, as sampled */
    uint64_t min_ns, p50_ns, p99_ns, max_ns; /* 0 until a timed call has ended */
};

struct line_row {
    uint64_t key;
    uint32_t function;
    const char *file, *function_name;
    unsigned number;
    const char *place; /* "fir.c:31" */
    const char *text;  /* NULL until profile_add_source_text */
    uint64_t self_ns, total_ns, wait_ns;
    /* With the time in libraries, system headers and waits charged to the user's line that led there. */
    uint64_t charged_ns, library_ns, charged_wait_ns;
};

struct function_row {
    uint64_t key;
    struct function function;
    const char *label, *module, *module_label;
    unsigned build;
    uint64_t self_ns, total_ns, wait_ns;
    uint64_t cost_ns;    /* on a CPU or blocked, in the function itself */
    const char *hottest; /* the place of its hottest line, or "" */
    struct line_row *lines;
    size_t line_count;
};

struct thread_row {
    struct model_thread thread;
    uint64_t in_scope_ns, wait_ns;
};

struct process_row {
    uint64_t key;
    struct model_process process;
    const char *command;
    uint64_t calls, threads;
    uint64_t cpu_ns;      /* as the kernel counts it */
    uint64_t in_scope_ns; /* of that, as sampled */
};

struct crash_frame {
    const char *function, *module;
    const char *file; /* or NULL */
    unsigned line;
};

struct profile {
    uint64_t wall_ns;
    bool everything_in_scope; /* --all, or an ordinary program */
    uint64_t cpu_ns, wait_ns; /* in scope */
    uint64_t host_ns;         /* CPU time of hosts that is out of scope */
    uint64_t kernel_cpu_ns;   /* of all threads, as the kernel counts it */
    uint64_t selected_ns;     /* what the functions and lines below add up to */
    uint64_t taken, in_scope, truncated, repaired;

    struct entry_row *entries;
    size_t entry_count;
    struct function_row *functions;
    size_t function_count;
    struct line_row *lines; /* grouped by function */
    size_t line_count;
    struct line_row *hot_lines; /* those that are charged any time */
    size_t hot_line_count;
    struct module_row *modules;
    size_t module_count;
    struct thread_row *threads;
    size_t thread_count;
    struct process_row *processes; /* helpers of a host are left out, with their threads */
    size_t process_count;
    size_t unseen_uncounted;          /* routines with no probe that no sample met, and so have no row */
    struct crash_frame *crash_frames; /* innermost first */
    size_t crash_frame_count;
};

#define ALL_ENTRIES 0

/* Functions and lines are those of one entry's calls, or of ALL_ENTRIES. */
void profile_init(struct profile *profile, struct model *model, uint32_t entry);
void profile_done(struct profile *profile);

void profile_add_source_text(struct model *model, struct line_row *lines, size_t count);

/* "fir.mex", or "fir.mex #2" where there are several builds. */
const char *profile_module_label(struct model *model, uint32_t module, const char *name);

/* The duration that this share of an entry's timed calls did not exceed, within 1.6%. */
uint64_t profile_percentile(const struct model_entry *entry, unsigned percent);
