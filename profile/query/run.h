/* These queries tell how a run stands as a whole, at the moment of asking. */
#pragma once

#include "profile/model/gpu.h"
#include "profile/model/records.h"

struct model;

struct run_facts {
    const struct run_settings *settings;
    const char *const *command; /* It is NULL while an attached process is not known yet. */
    int32_t pid;                /* This is the launched or attached process, or 0 until that is known. */
    uint64_t started, latest;
    uint64_t reset_at;        /* The counts were last reset then, or it is 0. */
    uint64_t last_call;       /* An entry's totals last changed then, or it is 0. */
    uint64_t last_cpu_report; /* A thread's CPU time last grew then. */
    uint64_t lost_samples;
    unsigned vector_bits; /* The processor has vectors this wide, or this is 0 if that is not known. */
    bool has_ended;
    bool is_cut_short; /* This is a recording that mextop did not finish. */
    bool is_merged;
    bool has_process;        /* Some process has been reported. */
    bool has_interpreter;    /* Some process has turned out to be a host. */
    bool has_watched;        /* Some module is watched, or has an entry. */
    bool has_kernel_time;    /* The samples tell system calls and page faults from other CPU time. */
    bool has_history;        /* The last few seconds can be shown by themselves. */
    bool has_script_samples; /* Script stacks have been read from outside. */
    struct host_exit exit;
    struct crash crash;
};

struct gpu_facts {
    enum gpu_state state;
    const char *reason; /* This explains the state. */
    bool is_expected;   /* The user is likely to wonder where the GPU's data is. */
    uint64_t dropped, untimed, peak_bytes;
};

struct heap_facts {
    bool has_begun;
    uint64_t live_bytes, peak_bytes;
    uint64_t lost; /* This many allocations and frees were not tracked. */
};

struct run_facts query_run(const struct model *model);
struct gpu_facts query_gpu(const struct model *model);
struct heap_facts query_heap(const struct model *model);

/* Returns the counts of enum coverage. */
const uint64_t *query_coverage(const struct model *model);

/* These list single calls, and single kernels and copies. */
const struct timeline *query_call_timeline(const struct model *model);
const struct timeline *query_gpu_timeline(const struct model *model);
