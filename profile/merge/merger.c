#include "profile/merge/merger.h"

#include "base/memory.h"
#include "profile/merge/code.h"
#include "profile/merge/extras.h"
#include "profile/merge/sums.h"
#include "profile/update/update.h"

#include <stdlib.h>
#include <string.h>

/* A merged model's clock starts here, since a time of 0 means none. */
#define MERGE_STARTS (1000 * SECOND)

static void begin(struct merger *merger)
{
    struct model *model = &merger->model;
    merger->settings = (struct run_settings){.view = *merger->view};
    merger->settings.view.owner_patterns = NULL;
    merger->settings.view.owner_pattern_count = 0;
    merger->stand_ins[0] = merger->stand_ins[1] = NONE;
    merger->last_spare_pid = merger->last_heap_process = 0;
    merger->ends_at = merger->clock_shift = 0;
    model->task_count = 0;
    model->started = model->latest = MERGE_STARTS;
    model->ended = model->is_merged = model->exit.known = true;
}

void merger_init(struct merger *merger, const struct view_settings *view, bool pools_cells)
{
    *merger = (struct merger){.settings.view = *view, .view = view, .pools_cells = pools_cells};
    model_init(&merger->model, &merger->settings);
    merger->model.sources.searches_only_folders = true;
    table_init(&merger->pids, sizeof(int32_t), sizeof(int32_t));
    merge_code_init(merger);
    merge_sums_init(merger);
    begin(merger);
}

void merger_done(struct merger *merger)
{
    model_done(&merger->model);
    run_settings_done(&merger->settings);
    struct table *tables[] = {&merger->modules, &merger->entries, &merger->scripts, &merger->code,
                              &merger->pids};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_done(tables[i]);
}

void merger_restart(struct merger *merger, bool pools_cells)
{
    merger->pools_cells = pools_cells;
    model_forget_measurements(&merger->model);
    run_settings_done(&merger->settings);
    table_done(&merger->pids);
    begin(merger);
}

static void add_names(const struct merge_part *part, char ***list, size_t *count, char *const *more,
                      size_t more_count)
{
    for (size_t i = 0; i < more_count; i++) {
        char *name = (char *)part_text(part, more[i]);
        size_t at = 0;
        while (at < *count && (*list)[at] != name)
            at++;
        if (at == *count)
            *APPEND(*list, *count) = name;
    }
}

/* The first part gives the command, and says whose code is whose. */
static void take_settings(const struct merge_part *part, struct run_settings *to,
                          const struct run_settings *from)
{
    char **command = NULL;
    size_t count = 0;
    for (char *const *word = from->command; word && *word; word++)
        *APPEND(command, count) = (char *)part_text(part, *word);
    if (command)
        APPEND(command, count);
    to->command = command;
    to->all = from->all;
    for (size_t i = 0; i < from->view.owner_pattern_count; i++)
        *APPEND(to->view.owner_patterns, to->view.owner_pattern_count) = (struct owner_pattern){
            part_text(part, from->view.owner_patterns[i].glob), from->view.owner_patterns[i].is_own};
}

static void merge_settings(const struct merge_part *part)
{
    struct run_settings *to = &part->merger->settings;
    const struct run_settings *from = part->from->settings;
    if (!part->first_task)
        take_settings(part, to, from);
    else if (!to->rate_hz != !from->rate_hz || to->all != from->all || to->heap != from->heap ||
             to->check != from->check || to->callers != from->callers)
        model_add_warning(part->to, "The recordings differ in -F 0, --all, --heap, --check or --callers, so "
                                    "some figures cover only some of them.");
    if (command_pattern((const char *const *)to->command) !=
        command_pattern((const char *const *)from->command))
        model_add_warning(part->to,
                          "The recordings are of different commands, and the title shows the first.");
    to->rate_hz = MAX(to->rate_hz, from->rate_hz);
    to->all &= from->all;
    to->heap |= from->heap;
    to->check |= from->check;
    to->callers |= from->callers;
    add_names(part, &to->module_patterns, &to->module_pattern_count, from->module_patterns,
              from->module_pattern_count);
    add_names(part, &to->entry_names, &to->entry_name_count, from->entry_names, from->entry_name_count);
}

/* Time in which no task ran, as while an array's tasks were queued, is left out of the merged clock. */
static void place_in_time(struct merge_part *part)
{
    struct merger *merger = part->merger;
    uint64_t starts_at = UINT64_MAX, wall_ns = clock_between(part->from->started, part->from->latest);
    for (size_t i = 0; i < part->from->task_count; i++)
        starts_at = MIN(starts_at, part->from->tasks[i].started_at);
    if (!part->first_task || starts_at > merger->ends_at)
        merger->clock_shift = part->to->latest - starts_at;
    merger->ends_at = MAX(merger->ends_at, starts_at + wall_ns);
    part->shift = starts_at + merger->clock_shift - part->from->started;
    part->to->latest = MAX(part->to->latest, starts_at + merger->clock_shift + wall_ns);
}

static void merge_run(struct merge_part *part)
{
    const struct model *from = part->from;
    struct model *to = part->to;
    for (size_t i = 0; i < from->task_count; i++) {
        struct task task = model_task(from, i);
        task.root = part_pid(part, task.root);
        task.path = part_text(part, task.path);
        *APPEND(to->tasks, to->task_count) = task;
    }
    part->merger->frames_are_stale |=
        from->has_watched > to->has_watched || from->scripts.are_sampled > to->scripts.are_sampled;
    to->root = to->tasks->root;
    to->host = to->host ?: from->host;
    to->has_watched |= from->has_watched;
    to->scripts.are_sampled |= from->scripts.are_sampled;
    to->is_cut_short |= from->is_cut_short;
    to->lacks_kernel_time |= from->lacks_kernel_time;
    to->hosts_ns += from->hosts_ns;
    to->others_ns += from->others_ns;
    to->lost_samples += from->lost_samples;
    to->allowed_cpus = MAX(to->allowed_cpus, from->allowed_cpus);
    to->vector_bits = part->first_task ? MIN(to->vector_bits, from->vector_bits) : from->vector_bits;
    /* The first failure is the job's status. Without one, the status is known once every task's is. */
    if (!to->exit.code && !to->exit.signal)
        to->exit = from->exit.code || from->exit.signal
                       ? from->exit
                       : (struct host_exit){.known = to->exit.known && from->exit.known};
    for (size_t i = 0; i < from->program_count; i++)
        model_add_program(to, from->programs[i]);
    for (size_t i = 0; i < from->warning_count; i++)
        model_add_warning(to, from->warnings[i]);
    if (from->reset_at)
        model_add_warning(
            to, "The counts of a recording were reset during its run, and cover only the time since.");
}

void merger_add(struct merger *merger, struct model *from)
{
    struct merge_part part = {.merger = merger,
                              .from = from,
                              .to = &merger->model,
                              .first_task = (uint32_t)merger->model.task_count};
    struct table *pairs[] = {&part.modules, &part.entries, &part.pids};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        table_init(pairs[i], sizeof(uint32_t), sizeof(struct id_pair));
    merge_settings(&part);
    place_in_time(&part);
    merge_run(&part);
    merge_code(&part);
    merge_sums(&part);
    merge_extras(&part);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        table_done(pairs[i]);
    free(part.stacks);
    free(part.threads);
    free(part.is_cut);
}

void merger_finish(struct merger *merger)
{
    struct view_settings *view = &merger->settings.view;
    /* Today's patterns come after the run's, so they have the last word. */
    for (size_t i = 0; i < merger->view->owner_pattern_count; i++)
        *APPEND(view->owner_patterns, view->owner_pattern_count) = merger->view->owner_patterns[i];
    merge_number_builds(merger);
    if (merger->frames_are_stale)
        frames_forget(&merger->model.frames);
    merger->frames_are_stale = false;
}

void merger_add_note(struct merger *merger, const char *text)
{
    struct model *model = &merger->model;
    APPEND(model->warnings, model->warning_count);
    memmove((void *)(model->warnings + 1), (const void *)model->warnings,
            (model->warning_count - 1) * sizeof *model->warnings);
    *model->warnings = string_pool_add(&model->strings, text);
}
