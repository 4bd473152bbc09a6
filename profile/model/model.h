/* Everything known about a run, built from events alone. Views read it through profile/query/profile.h. */
#pragma once

#include "base/latency.h"
#include "profile/model/call_gaps.h"
#include "profile/model/callers.h"
#include "profile/model/frames.h"
#include "profile/model/gpu.h"
#include "profile/model/heap.h"
#include "profile/model/history.h"
#include "profile/model/stacks.h"
#include "profile/model/timeline.h"
#include "symbols/hosts/hosts.h"
#include "symbols/source_file.h"

/* What the user asked for. It must outlive the model. */
struct run_settings {
    char *const *command; /* NULL on attach */
    unsigned rate_hz;
    bool all, heap, callers;
    char **module_patterns;
    size_t module_pattern_count;
    char **entry_names;
    size_t entry_name_count;
    char **source_folders;
    size_t source_folder_count;
};

struct model_process {
    int32_t pid;
    const struct host *host; /* NULL for an ordinary program */
    const char **arguments;  /* ends with NULL */
    bool of_interest, is_copy;
    int64_t calls;
};

struct model_thread {
    int32_t pid, tid;
    const char *name;
    uint64_t cpu_ns;
};

struct model_module {
    uint32_t id;
    unsigned build; /* among the modules of its name, in load order, from 1 */
    bool watched, has_other_builds, is_part_of_host;
    const char *name, *path, *build_id;
    int64_t built;
    uint64_t stale_since; /* when its file became another build, while this one stayed loaded; or 0 */
    const char *root;     /* what to put before a path of its container, or "" */
    struct symbolizer *symbolizer; /* NULL in a recording */
    const char *source_names;      /* in a recording; see model_source_names */
    struct machine_code **code;    /* what has been asked for */
    size_t code_count;
};

struct finished_call {
    uint64_t start, duration_ns;
};

enum {
    SLOWEST_CALLS = 10,
    TREND_STEPS = 32
};

#define TREND_STEP (500 * MILLISECOND)

struct model_entry {
    uint32_t id, module;
    enum probe_kind probe;
    enum entry_kind kind;
    uint64_t address;
    const char *name, *symbol, *reason;
    struct event_totals totals;
    uint64_t *buckets; /* LATENCY_BUCKETS of them */
    struct finished_call slowest[SLOWEST_CALLS];
    size_t slowest_count;
    uint64_t trend_ns[TREND_STEPS]; /* its time in the steps up to `last_step`, as a ring */
    uint64_t last_step;
    struct call_gaps call_gaps;
};

/* Beside the flags of enum sample_flag. */
enum {
    CELL_HAS_WATCHED_FRAME = 1 << 16,
    CELL_IS_CONVERSION = 1 << 17, /* the host's time around its entry's calls */
};

/* The sum of the samples that agree in all that a query can ask about. */
struct cell {
    struct cell_key {
        uint32_t stack, entry, thread, flags;
    } key;
    uint64_t weight_ns, samples;
};

struct model {
    const struct run_settings *settings;
    struct string_pool strings;
    struct table processes, threads, modules, entries, cells;
    struct stacks stacks;
    struct frames frames;
    unsigned frames_revision; /* goes up when their ids become void */
    struct history history;
    struct timeline timeline;
    struct gpu gpu;
    struct heap heap;
    struct callers callers;
    struct source_files sources;
    struct held_root {
        uint32_t id;
        int fd;
    } * roots;
    size_t root_count;
    const char **programs; /* the name of each program that ran, once */
    size_t program_count;
    const char **warnings;
    size_t warning_count;

    int32_t root;
    uint64_t started, latest;
    uint64_t reset_at; /* or 0 */
    bool ended;
    bool is_cut_short;            /* a recording that mextop did not finish */
    const struct host *host;      /* the first one seen */
    bool has_watched;             /* or an entry elsewhere */
    uint64_t hosts_ns, others_ns; /* sampled in processes that are of interest, and in the rest */
    uint64_t last_call;           /* when the totals last changed, or 0 */
    uint64_t last_listed_end;     /* of the last call that was told of singly */
    int32_t last_listed_tid;
    uint64_t lost_samples;
    struct {
        bool known;
        int code, signal;
    } exit;
    struct crash {
        int signal; /* 0 if there was none */
        int32_t pid, tid;
        uint32_t stack;
    } crash; /* the root's, or else the first */
};

void model_init(struct model *model, const struct run_settings *settings);
void model_done(struct model *model);

/* `fd` is the file of an EVENT_MODULE or EVENT_ROOT, which the model takes over, or -1. */
void model_apply(struct model *model, const struct event *event, int fd);

void model_add_warning(struct model *model, const char *text);

/* NULL if unknown. */
struct model_module *model_module(const struct model *model, uint32_t id);
struct model_entry *model_entry(const struct model *model, uint32_t id);
const char *const *model_command(const struct model *model);

/* Of the same file. */
bool model_has_later_build(const struct model *model, const struct model_module *module);

/* Whether --callers can ask the host about its calls. */
bool model_entry_has_callers(const struct model *model, const struct model_entry *entry);

/* Whether this is the run of an ordinary program, even if that briefly starts an interpreter. */
bool model_is_of_a_program(const struct model *model);

/* Of the calls on the timeline that began then or later. */
uint64_t model_time_in_module_since(const struct model *model, uint32_t module, uint64_t time);

/* Forgets all counts and times so far. */
void model_reset(struct model *model, uint64_t now);

/* Leaves its names, its open calls and its exact records. */
void model_entry_clear(struct model_entry *entry);
void model_entry_add_call(struct model_entry *entry, struct finished_call call);

/* "fir.mex", or "fir.mex #2" where the module has several builds. */
const char *model_label_with_build(struct model *model, uint32_t module, const char *name);

/* `path` is a pooled string. Valid until the next call. */
struct source_file *model_source(struct model *model, uint32_t module, const char *path);

/* As symbolizer_source_names. */
const char *model_source_names(const struct model_module *module);

/* The function at which the entry is entered, whether it was sampled or not. */
uint32_t model_function_of_entry(struct model *model, const struct model_entry *entry);

/* The function around an address, or NULL. */
const struct machine_code *model_code_at(struct model *model, uint32_t module, uint64_t address);

/* The lines, innermost first, that one node of a stack stands for. Valid until the next call. */
const uint32_t *model_lines_of(struct model *model, const struct stack_node *node, size_t *count);
