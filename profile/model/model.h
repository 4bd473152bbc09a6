/* The model holds everything known about a run. It is changed through profile/update/, and ui/ reads it
 * through profile/query/ alone. The functions here change no facts, though some fill caches. */
#pragma once

#include "profile/model/callers.h"
#include "profile/model/frames.h"
#include "profile/model/gpu.h"
#include "profile/model/heap.h"
#include "profile/model/history.h"
#include "profile/model/problems.h"
#include "profile/model/records.h"
#include "profile/model/scripts.h"
#include "profile/model/stacks.h"
#include "profile/model/tasks.h"
#include "profile/model/timeline.h"
#include "symbols/source_file.h"

struct mpi_name {
    const char *name;
    uint64_t module; /* The key ends here. */
    bool can_wait, moves_data;
};

struct model {
    const struct run_settings *settings;
    struct string_pool strings;
    struct table processes, threads, modules, entries, cells, entry_shares;
    struct task *tasks; /* Read them through model_task. */
    size_t task_count;
    struct cell_shares
        *pooled; /* If the cells are pooled, each thread has a list here. Otherwise it is NULL. */
    struct stacks stacks;
    struct frames frames;
    struct history history;
    struct timeline timeline;
    struct gpu gpu;
    struct heap heap;
    struct problems problems;
    struct callers callers;
    struct source_files sources;
    struct scripts scripts;
    struct table mpi_names; /* This caches what the name of a function says about a wait in MPI. */
    struct held_root {
        uint32_t id;
        int fd;
    } * roots;
    size_t root_count;
    const char **programs; /* Each program that ran is named once. */
    size_t program_count;
    const char **warnings;
    size_t warning_count;

    int32_t root;
    uint64_t started, latest;
    uint64_t reset_at; /* It is 0 if the counts were never reset. */
    bool ended;
    bool is_cut_short; /* This is a recording that mextop did not finish. */
    bool is_merged;
    bool has_mpi;            /* Only a live run sets this. */
    bool lacks_kernel_time;  /* This is a recording from before kernel time was measured. */
    const struct host *host; /* Of several, this is the one that has done most of the work. */
    int64_t host_lead_ns;    /* Its processes have used this much more CPU time than those of other hosts. */
    bool has_watched;        /* Some module is watched, or has an entry. */
    uint64_t hosts_ns, others_ns; /* These were sampled in the processes of interest, and in the rest. */
    uint64_t last_cpu_report;     /* A thread's CPU time last grew then. */
    uint64_t last_call;           /* The totals last changed then, or it is 0. */
    uint64_t last_listed_end;     /* The last call that was reported singly ended then. */
    int32_t last_listed_tid;
    uint64_t lost_samples;
    /* The job could use this many CPUs, with vectors of this many bits. Each is 0 if it is not known. */
    unsigned allowed_cpus, vector_bits;
    struct host_exit exit;
    struct crash crash; /* Of several crashes, this is the gravest. */
};

void model_init(struct model *model, const struct run_settings *settings);
void model_done(struct model *model);

/* Forgets all that was measured, with the tasks, processes and threads. Names and stacks keep their ids. */
void model_forget_measurements(struct model *model);

/* A model's only task has the run's own times and state. */
struct task model_task(const struct model *model, size_t index);

/* Sums the part that these processes have in an entry's totals. */
struct entry_share model_entry_share(const struct model *model, uint32_t entry, const int32_t *pids,
                                     size_t count);

/* These return NULL if there is no such thing. */
struct model_process *model_process(const struct model *model, int32_t pid);
struct model_module *model_module(const struct model *model, uint32_t id);
struct model_entry *model_entry(const struct model *model, uint32_t id);
const char *const *model_command(const struct model *model);

/* Tells whether a later build of the same extension has been loaded. */
bool model_has_later_build(const struct model *model, const struct model_module *module);

/* Tells whether --callers can ask the host about the entry's calls. */
bool model_entry_has_callers(const struct model *model, const struct model_entry *entry);

/* Tells whether this is the run of an ordinary program, even if that briefly starts an interpreter. */
bool model_is_of_a_program(const struct model *model);

/* Tells whether the interpreter's own native code is listed, for want of an extension. */
bool model_shows_code_of_host(const struct model *model);

/* Tells whether the profile's subject is whatever native code runs, for want of extensions and scripts. */
bool model_is_about_all_code(const struct model *model);

/* Sums the module's calls on the timeline that began at `time` or later. */
uint64_t model_time_in_module_since(const struct model *model, uint32_t module, uint64_t time);

/* Gives "fir.mex", or "fir.mex #2" where the module has several builds. */
const char *model_label_with_build(struct model *model, uint32_t module, const char *name);

/* Counts the frames from the innermost one out to the last that is in a watched module. */
size_t model_frames_within_watched(const struct model *model, const struct event_frame *frames, size_t count);

/* `path` must be a pooled string. The result is valid until the next call. */
struct source_file *model_source(struct model *model, uint32_t module, const char *path);

/* `path` must be a pooled string. The result is valid until the next call, and empty if there is no text. */
const struct outline *model_outline(struct model *model, const char *path);

/* Gives what symbolizer_source_names does, even in a recording. */
const char *model_source_names(const struct model_module *module);

/* Returns the function that holds the frame's address, not one that was inlined there. */
uint32_t model_function_at(struct model *model, const struct event_frame *frame);

/* Returns the function at which the entry is entered, whether it was sampled or not. */
uint32_t model_function_of_entry(struct model *model, const struct model_entry *entry);

/* Returns the machine code of the function around an address, or NULL. */
struct machine_code *model_code_at(struct model *model, uint32_t module, uint64_t address);

/* Gives what symbolizer_name_called does for the call at this location, even in a recording. */
const char *model_name_called(struct model *model, uint32_t location, uint32_t callee_module);

/* Returns the lines that one node of a stack stands for, innermost first. They are valid until the next call.
 */
const uint32_t *model_lines_of(struct model *model, const struct stack_node *node, size_t *count);

/* Returns the host that ran a script, which in a run of several need not be the run's own. It may be NULL. */
const struct host *model_host_of_script(const struct model *model, const char *path);
