/* A profile is a snapshot of a run. Its lists have the most expensive row first, and its strings are the
 * model's. */
#pragma once

#include "profile/model/frames.h"
#include "profile/model/stacks.h"
#include "profile/query/gpu.h"
#include "profile/query/heap.h"

struct module_row {
    struct model_module module;
    uint64_t self_ns;
    uint64_t reached_ns, ns_without_lines; /* where it is the innermost watched module on the stack */
};

/* Each kind of row that a list shows starts with a key that stays the same from one snapshot to the next. */
struct entry_row {
    uint64_t key;
    struct model_entry entry; /* its buckets are the period's */
    const char *label, *module;
    unsigned build;
    uint64_t calls, errors, open;
    uint64_t total_ns, self_ns, worker_ns, wait_ns;
    uint64_t cpu_ns;                  /* of the calling thread, as sampled */
    uint64_t kind_ns[CODE_KINDS];     /* that, by whose code ran; nested calls count as the host's */
    uint64_t activity_ns[ACTIVITIES]; /* on a CPU, of all threads */
    uint64_t conversion_ns;           /* Octave's, around its calls */
    uint64_t calls_per_ks;
    uint64_t trend_ns[TREND_STEPS];          /* the oldest first */
    uint64_t min_ns, p50_ns, p99_ns, max_ns; /* 0 until a timed call has ended */
};

struct line_row {
    uint64_t key;
    uint32_t function, place_id;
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
    uint64_t cost_ns;       /* on a CPU or blocked, in the function itself */
    const char *hottest;    /* its hottest line, or the user's line that most leads to it; or "" */
    uint32_t shown_place;   /* that one, or NONE */
    uint32_t hottest_place; /* of its own, or NONE */
    struct line_row *lines; /* after profile_add_lines */
    size_t line_count;
};

struct thread_row {
    uint64_t key; /* its row in the model */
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

/* What the functions and lines of a profile are narrowed to. Zero is everything. */
struct focus {
    uint32_t entry;
    int32_t pid, tid;
};

struct times {
    uint64_t cpu_ns, wait_ns;
};

static inline uint64_t times_sum(struct times times)
{
    return times.cpu_ns + times.wait_ns;
}

/* A cell in focus. */
struct leaf {
    const struct cell *cell;
    uint32_t stack, frame;
    struct times times;
};

struct line_sums {
    uint64_t self_ns;
    struct times total;
    uint32_t place;
};

struct profile {
    bool is_whole; /* of the whole span, with no focus */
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
    struct line_row *lines; /* grouped by function; after profile_add_lines */
    size_t line_count;
    struct line_row *hot_lines; /* those that are charged any time; after profile_add_hot_lines */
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
    struct heap_profile heap;
    struct gpu_profile gpu;

    /* For the queries in the other headers. */
    struct leaf *leaves;
    size_t leaf_count;
    struct times *frame_totals; /* by frame */
    size_t frame_count;
    struct line_sums *line_sums; /* by line */
    size_t line_sum_count;
};
