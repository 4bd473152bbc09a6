/* Everything known about a run, built from events alone. Views read it through profile/query/profile.h. */
#pragma once

#include "profile/model/callers.h"
#include "profile/model/frames.h"
#include "profile/model/gpu.h"
#include "profile/model/heap.h"
#include "profile/model/history.h"
#include "profile/model/records.h"
#include "profile/model/stacks.h"
#include "profile/model/timeline.h"
#include "symbols/source_file.h"

struct model {
    const struct run_settings *settings;
    struct string_pool strings;
    struct table processes, threads, modules, entries, cells;
    struct stacks stacks;
    struct frames frames;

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
    struct host_exit exit;
    struct crash crash; /* the root's, or else the first */
};

void model_init(struct model *model, const struct run_settings *settings);
void model_done(struct model *model);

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
