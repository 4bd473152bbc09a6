/* A profile is a snapshot of a run. Its lists have the most expensive row first, and its strings are the
 * model's. */
#pragma once

#include "profile/model/frames.h"
#include "profile/model/stacks.h"
#include "profile/query/crash.h"
#include "profile/query/gpu.h"
#include "profile/query/heap.h"
#include "profile/query/problems.h"
#include "profile/query/script.h"
#include "profile/ranks/spread.h"

/* This is CPU time that the kernel spent on some code's behalf. */
struct kernel_time {
    uint64_t syscall_ns, fault_ns;
};

static inline uint64_t kernel_time_sum(struct kernel_time time)
{
    return time.syscall_ns + time.fault_ns;
}

static inline void kernel_time_add(struct kernel_time *sum, struct kernel_time more)
{
    sum->syscall_ns += more.syscall_ns;
    sum->fault_ns += more.fault_ns;
}

struct module_row {
    struct model_module module;
    uint64_t self_ns;
    bool has_later_build;
};

/* Each kind of row that a list shows starts with a key that stays the same from one snapshot to the next. */
struct entry_row {
    uint64_t key;
    struct model_entry entry; /* Its buckets belong to the period. */
    const char *label, *module;
    unsigned build;
    uint64_t calls, errors, open;
    uint64_t total_ns, self_ns, worker_ns, wait_ns;
    uint64_t mpi_ns;           /* This part of `wait_ns` was for other ranks. */
    struct spread spread;      /* This is of `total_ns`. */
    uint64_t cpu_ns;           /* This is the calling thread's time, as sampled. */
    struct kernel_time kernel; /* This is a part of `cpu_ns`. */
    uint64_t overhead_ns; /* The calling thread ran mextop's code for this long. It is no part of `cpu_ns`. */
    uint64_t samples;     /* This many fell in the calling thread. */
    /* This splits `cpu_ns` by whose code ran. Nested calls count as the host's. */
    uint64_t kind_ns[CODE_KINDS];
    uint64_t nested_self_ns; /* This is `self_ns` where some entries call others, and otherwise 0. */
    bool has_later_build;
    uint64_t conversion_ns; /* The host spent this on arguments and results, around the calls. */
    uint64_t calls_per_ks;
    uint64_t trend_ns[TREND_STEPS];          /* The oldest step comes first. */
    uint64_t min_ns, p50_ns, p99_ns, max_ns; /* These are 0 until a timed call has ended. */
};

struct line_row {
    uint64_t key;
    uint32_t function, place_id;
    const char *file, *function_name;
    unsigned number;
    const char *place; /* It reads like "fir.c:31". */
    const char *text;  /* It is NULL until profile_add_source_text. */
    uint64_t self_ns, total_ns, wait_ns;
    struct kernel_time self_kernel, total_kernel;
    /* In these, the time in libraries, system headers and waits is charged to the user's line that led there.
     */
    uint64_t charged_ns, library_ns, charged_wait_ns;
    struct kernel_time charged_kernel;
    bool has_later_build;
};

struct function_row {
    uint64_t key;
    struct function function;
    const char *label, *module, *module_label;
    unsigned build;
    uint64_t self_ns, total_ns, wait_ns;
    struct kernel_time self_kernel, total_kernel;
    uint64_t cost_ns;     /* The function itself ran or was blocked for this long. */
    struct spread spread; /* This is of `cost_ns`. */
    /* This names its hottest line, or the user's line that most leads to it. It may be "". */
    const char *hottest;
    uint32_t shown_place;     /* This is the place that `hottest` names, or NONE. */
    uint32_t hottest_place;   /* This is its own hottest line, or NONE. */
    uint32_t costliest_place; /* This line has the most time with all that it calls. It may be NONE. */
    struct line_row *lines;   /* These are filled by profile_add_lines. */
    size_t line_count;
    bool has_later_build; /* Its module has one, or that of the line that leads to it. */
};

struct thread_row {
    uint64_t key; /* This is its row in the model. */
    struct model_thread thread;
    uint64_t in_scope_ns, wait_ns;
    /* These hold samples in and out of scope, for comparison with the kernel's own clocks. */
    uint64_t seen_ns, seen_in_kernel_ns, seen_returning_ns;
};

struct process_row {
    uint64_t key;
    struct model_process process;
    const char *command;
    uint64_t real_pid;
    const char *rank, *machine; /* Both are "" unless they tell processes apart. */
    uint64_t calls, threads;
    uint64_t cpu_ns;      /* The kernel counted this. */
    uint64_t in_scope_ns; /* The samples show that this much of it was in scope. */
};

/* This says which stacks a profile's functions and lines are made of. */
enum stack_choice {
    STACKS_NATIVE,
    STACKS_WITH_SCRIPTS, /* The same time is listed, with script frames among the native ones. */
    STACKS_OF_WHOLE_JOB, /* The host's time in scripts is listed too. */
};

/* A focus narrows a profile's functions and lines. A field of 0 narrows nothing. */
struct focus {
    uint32_t entry;
    int32_t pid, tid;
    uint32_t is_folded; /* The insides of libraries are folded away. */
    uint32_t stacks;    /* This holds an enum stack_choice. */
    uint32_t script_line;
    const char *script_file; /* Only what runs below this line of a script is listed. */
};

struct times {
    uint64_t cpu_ns, wait_ns;
    struct kernel_time kernel; /* This is a part of `cpu_ns`. */
};

static inline uint64_t times_sum(struct times times)
{
    return times.cpu_ns + times.wait_ns;
}

static inline void times_add(struct times *sum, struct times more)
{
    sum->cpu_ns += more.cpu_ns;
    sum->wait_ns += more.wait_ns;
    kernel_time_add(&sum->kernel, more.kernel);
}

/* A leaf is a cell that is in scope, and has a stack. */
struct leaf {
    const struct cell *cell;
    uint32_t stack, frame;
    uint32_t real_frame; /* This is the frame before any folding. */
    uint32_t activities; /* These are the real frame's, kept here since frames are slow to reach. */
    struct times times;
};

struct line_sums {
    uint64_t self_ns;
    struct kernel_time self_kernel;
    struct times total;
    uint32_t place;
};

struct profile {
    bool is_whole; /* It covers the whole span, with no focus. */
    bool is_folded;
    bool lacks_lines; /* Some time in scope is in a watched module's code that has no line. */
    uint64_t wall_ns;
    bool everything_in_scope; /* The run is with --all, or of an ordinary program. */
    uint64_t cpu_ns, wait_ns; /* These are the times in scope. */
    uint64_t mpi_ns;          /* This part of `wait_ns` was for other ranks. */
    uint64_t host_ns;         /* The hosts spent this CPU time out of scope. */
    uint64_t overhead_ns;     /* They spent this in mextop's code, which is no part of the times above. */
    uint64_t unseen_ns;       /* This part of `cpu_ns` met no sample, and is in no function. */
    uint64_t late_ns;         /* Late samples stand for this part of it. */
    uint64_t queued_ns, paused_ns; /* These sum the threads that have time in scope. */
    bool has_low_rate;             /* Some samples were taken after the rate had been lowered. */
    uint64_t kernel_cpu_ns;        /* The kernel counted this for all threads. */
    uint64_t selected_ns;          /* The functions and lines below add up to this. */
    uint64_t taken, in_scope, truncated, repaired;

    struct entry_row *entries;
    size_t entry_count;
    struct function_row *functions;
    size_t function_count;
    struct line_row *lines; /* They are grouped by function, and filled by profile_add_lines. */
    size_t line_count;
    /* These lines are charged some time. They are filled by profile_add_hot_lines. */
    struct line_row *hot_lines;
    size_t hot_line_count;
    struct module_row *modules;
    size_t module_count;
    struct thread_row *threads;
    size_t thread_count;
    struct process_row *processes; /* A host's helpers are left out, with their threads. */
    size_t process_count;
    size_t unseen_uncounted; /* This many routines have no probe and met no sample, so they have no row. */
    struct ranks ranks;
    struct crash_report crash;
    struct problem_list problems;
    struct script_profile script;
    struct heap_profile heap;
    struct gpu_profile gpu;

    /* The queries in the other headers start from these. */
    struct leaf *leaves;
    size_t leaf_count;
    size_t unlisted_count;      /* This many more leaves follow, which only the findings look at. */
    struct times *frame_totals; /* These are indexed by frame. */
    size_t frame_count;
    struct line_sums *line_sums; /* These are indexed by line. */
    size_t line_sum_count;
};
