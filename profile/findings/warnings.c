#include "profile/findings/warnings.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"
#include "profile/findings/tally.h"
#include "profile/model/ownership.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static char *explain_no_functions(const struct model *model, const struct profile *profile)
{
    if (!model->settings->rate_hz)
        return text_copy("Sampling is off (-F 0), so there are no functions or lines.");
    if (profile->crash.crash.facts.signal)
        return text_copy("No sample fell inside a call in this run, which crashed.");
    for (size_t i = 0; i < profile->entry_count; i++)
        if (profile->entries[i].calls || profile->entries[i].entry.probe == PROBE_NONE)
            return text_format(
                "No sample fell inside a call: the calls, if any, were too short or too few.%s",
                model->settings->check ? " --check needs none." : " Repeat them, or raise the rate with -F.");
    AUTO_FREE const char **names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < profile->module_count; i++)
        if (profile->modules[i].module.watched)
            *APPEND(names, count) = profile->modules[i].module.name;
    AUTO_FREE char *list = text_list(names, count);
    return text_format("Loaded, but %s while mextop %s: %s. Run the code that calls %s.",
                       model->ended ? "not called" : "not called yet", model->ended ? "watched" : "watches",
                       list, count == 1 ? "it" : "them");
}

void warn_if_empty(const struct subject *subject)
{
    if (!subject->profile->function_count && subject->model->has_watched && subject->profile->is_whole)
        add_note(subject, explain_no_functions(subject->model, subject->profile))->explains_emptiness = true;
}

void warn_about_missing_entries(const struct subject *subject)
{
    const struct model *model = subject->model;
    for (size_t i = 0; i < model->settings->entry_name_count; i++) {
        const char *name = model->settings->entry_names[i];
        const struct model_entry *found = NULL;
        for (size_t j = 0; j < model->entries.count && !(found && found->totals.calls); j++) {
            const struct model_entry *entry = table_row(&model->entries, j);
            if (strcmp(entry->name, name) == 0 || strcmp(entry->symbol, name) == 0)
                found = entry;
        }
        if (!found)
            add_note(
                subject,
                text_format("--entry %s: no module that %s has such a function. It may be inlined, or hidden "
                            "in a stripped file; `nm -C FILE` lists the names.",
                            name, model->ended ? "was loaded" : "is loaded so far"));
        else if (model->ended && !found->totals.calls && found->probe != PROBE_NONE)
            add_note(subject,
                     text_format("--entry %s: it was never called. Where the compiler has inlined it, its "
                                 "calls cannot be counted.",
                                 name));
    }
    if (subject->profile->unseen_uncounted)
        add_note(subject,
                 text_format("%zu routine%s no probe and met no sample, so any calls are not listed.",
                             subject->profile->unseen_uncounted,
                             subject->profile->unseen_uncounted == 1 ? " has" : "s have"));
}

/* Thousands of entries may have one reason, and they share a note. */
static void warn_about_uncounted_entries(const struct subject *subject)
{
    struct group {
        const char *reason; /* It is pooled, so it can be the key. */
        const char **labels;
        size_t count;
    };
    const struct profile *profile = subject->profile;
    CLEANUP(table_done) struct table groups;
    CLEANUP(table_done) struct table labels;
    table_init(&groups, sizeof(const char *), sizeof(struct group));
    table_init(&labels, sizeof(const char *), sizeof(const char *));
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count;
         row++) {
        struct group *group =
            row->entry.probe == PROBE_NONE ? table_intern_row(&groups, &row->entry.reason) : NULL;
        /* A type may have two functions for one operator, as for indexing by a key and by a position. */
        size_t known = labels.count;
        if (group && table_intern(&labels, &row->label) == known)
            *APPEND(group->labels, group->count) = row->label;
    }
    for (size_t i = 0; i < groups.count; i++) {
        const struct group *group = table_row(&groups, i);
        AUTO_FREE char *list = text_list(group->labels, group->count);
        add_note(subject,
                 text_format("Calls of %s are not counted, and %s time is estimated from samples: %s.", list,
                             group->count == 1 ? "its" : "their", group->reason));
        free((void *)group->labels);
    }
}

static void warn_about_uncounted_code(const struct subject *subject)
{
    const struct model *model = subject->model;
    const struct profile *profile = subject->profile;
    CLEANUP(tally_done) struct tally modules = {0};
    uint64_t ns = 0;
    for (size_t i = 0; i < profile->leaf_count; i++) {
        const struct leaf *leaf = &profile->leaves[i];
        uint32_t row = real_frame(subject, leaf)->watched;
        if (leaf->cell->key.entry || row == NONE || !(leaf->cell->key.flags & SAMPLE_HAS_SCRIPT))
            continue;
        ns += leaf->times.cpu_ns;
        tally_add(&modules, row, leaf->times.cpu_ns);
    }
    if (!is_share(subject, ns, profile->cpu_ns, 0.05))
        return;
    const struct model_module *most = table_row(&model->modules, tally_leader(&modules, NONE));
    add_note(
        subject,
        text_format("%.0f%% of the extensions' time is sampled but not counted, above all in %s. It is in no "
                    "entry, as with %s.",
                    percent(ns, profile->cpu_ns), most->name, model->host->uncounted_code));
}

void warn_about_entries(const struct subject *subject)
{
    /* Part of a trap's cost falls inside the call's measured time, and under this it matters. */
    const uint64_t short_call = 400 * MICROSECOND;
    const struct profile *profile = subject->profile;
    AUTO_FREE const char **short_ones = NULL;
    size_t short_count = 0;
    warn_about_uncounted_entries(subject);
    if (subject->model->host && subject->model->host->uncounted_code)
        warn_about_uncounted_code(subject);
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count;
         row++) {
        if (row->entry.totals.joined)
            add_entry_warning(
                subject, row, "joined",
                text_format("A call of %s was under way when mextop attached. It is counted; its time "
                            "runs from the attach, and is left out of min, p50, p99 and max.",
                            row->label));
        if (row->entry.probe == PROBE_TRAP && row->p50_ns && row->p50_ns < short_call)
            *APPEND(short_ones, short_count) = row->label;
    }
    AUTO_FREE char *list = text_list(short_ones, short_count);
    if (short_count)
        add_note(
            subject,
            text_format("Calls of %s are short, and a breakpoint adds tens of microseconds to each one's "
                        "time. The count is exact.",
                        list));
}

void warn_about_samples(const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    if (subject->model->lost_samples)
        add_note(subject,
                 text_format("%" PRIu64 " samples were lost because mextop fell behind, so sampled times "
                             "are too low. Counts and call times are exact.",
                             subject->model->lost_samples));
    if (profile->truncated * 100 > profile->in_scope)
        add_note(subject,
                 text_format("%" PRIu64 " of %" PRIu64 " stacks are truncated: too deep, or in code with "
                             "no unwind tables. Self times are right; their callers' totals are too low.",
                             profile->truncated, profile->in_scope));
    if (profile->repaired * 100 > profile->in_scope)
        add_note(subject,
                 text_format("In %" PRIu64 " of %" PRIu64 " stacks the unwind tables gave out, as in "
                             "hand-written BLAS kernels, and a caller was found by searching the stack.",
                             profile->repaired, profile->in_scope));
}

/* Launches that are captured into a graph run no kernel by themselves. */
static uint64_t count_missing_kernels(const struct gpu *gpu)
{
    uint64_t launches = 0, kernels = gpu->dropped;
    bool captures = false;
    for (size_t i = 0; i < gpu->sums.count; i++) {
        const struct gpu_sum *sum = table_row(&gpu->sums, i);
        kernels += sum->key.kind == SUM_KERNEL ? sum->count : 0;
        if (sum->key.kind == SUM_API && fnmatch("cu?(da)Launch*Kernel*", sum->key.name, FNM_EXTMATCH) == 0)
            launches += sum->count - MIN(sum->errors, sum->count);
        captures |= sum->key.kind == SUM_API && strstr(sum->key.name, "BeginCapture");
    }
    return captures && kernels ? 0 : launches - MIN(kernels, launches);
}

void warn_about_gpu(const struct subject *subject)
{
    const struct gpu *gpu = &subject->model->gpu;
    uint64_t unknown = 0, records = 0;
    for (size_t i = 0; i < gpu->sums.count; i++) {
        const struct gpu_sum *sum = table_row(&gpu->sums, i);
        records += sum->key.kind <= SUM_API ? sum->count : 0;
        unknown += sum->key.kind <= SUM_COPY && sum->key.entry == UNKNOWN_ENTRY ? sum->count : 0;
    }
    if (gpu->state != GPU_STATE_TRACING && gpu->is_expected)
        add_note(subject, text_format("There is no GPU data: %s.", gpu->reason));
    else if (gpu->state == GPU_STATE_TRACING && !records && subject->model->ended)
        add_note(subject,
                 text_format("The GPU was traced, but the host made no CUDA call in that time.%s",
                             subject->model->settings->command
                                 ? ""
                                 : " Forked workers are traced only if the host is started under mextop."));
    uint64_t missing = subject->model->ended ? count_missing_kernels(gpu) : 0;
    if (missing)
        add_note(subject, text_format("CUPTI gave no record for %" PRIu64
                                      " launched kernels, so the GPU's counts and times are too low.",
                                      missing));
    if (gpu->dropped)
        add_note(subject, text_format("%" PRIu64
                                      " GPU records were dropped, so the GPU's counts and times are too low.",
                                      gpu->dropped));
    if (gpu->untimed)
        add_note(subject,
                 text_format("%" PRIu64
                             " kernels or copies are counted but untimed: CUPTI gave no time for them.",
                             gpu->untimed));
    if (unknown)
        add_note(subject,
                 text_format(
                     "%" PRIu64
                     " kernels or copies are listed under (unknown): the call that issued them was not seen.",
                     unknown));
}

/* Files of the same name are numbered like builds of one file, which nothing else would explain. */
void warn_about_namesakes(const struct subject *subject)
{
    const struct table *modules = &subject->model->modules;
    for (size_t i = 0; i < modules->count; i++) {
        const struct model_module *first = table_row(modules, i);
        AUTO_FREE const char **paths = NULL;
        size_t count = 0;
        bool differ = false;
        for (size_t j = 0;
             first->watched && first->has_other_builds && first->build == 1 && j < modules->count; j++) {
            const struct model_module *other = table_row(modules, j);
            if (other->name != first->name || model_has_later_build(subject->model, other))
                continue;
            AUTO_FREE char *path = text_format("#%u is %s", other->build, other->path);
            *APPEND(paths, count) = string_pool_add(&subject->model->strings, path);
            differ |= other->path != first->path;
        }
        AUTO_FREE char *list = text_list(paths, count);
        if (differ)
            add_note(subject, text_format("Files in different folders are named %s: %s.", first->name, list));
    }
}

static bool matches_something(const struct model *model, const struct owner_pattern *pattern)
{
    for (size_t i = 0; i < model->modules.count; i++)
        if (owner_pattern_matches(pattern,
                                  ((const struct model_module *)table_row(&model->modules, i))->path))
            return true;
    for (size_t i = 0; i < model->frames.files.count; i++)
        if (owner_pattern_matches(pattern,
                                  ((const struct file_facts *)table_row(&model->frames.files, i))->path))
            return true;
    return false;
}

void warn_about_idle_patterns(const struct subject *subject)
{
    const struct view_settings *view = &subject->model->settings->view;
    for (size_t i = 0; subject->model->ended && i < view->owner_pattern_count; i++)
        if (!matches_something(subject->model, &view->owner_patterns[i]))
            add_note(subject,
                     text_format(
                         "--%s %s matches no module and no source file that has time. A pattern names a "
                         "file or a folder, as in 'core*.so' or external.",
                         view->owner_patterns[i].is_own ? "own" : "library", view->owner_patterns[i].glob));
}

void pass_on_warnings(const struct subject *subject)
{
    const struct model *model = subject->model;
    if (model->reset_at)
        add_note(subject,
                 text_format("The counts were reset %.1f s into the run, and cover only the time since.",
                             clock_seconds(clock_between(model->started, model->reset_at))));
    for (size_t i = 0; i < subject->model->warning_count; i++)
        add_note(subject, text_copy(subject->model->warnings[i]));
}

void warn_about_callers(const struct subject *subject)
{
    const struct model *model = subject->model;
    const struct profile *profile = subject->profile;
    for (const struct entry_row *row = profile->entries;
         model->settings->callers && profile->is_whole && row < profile->entries + profile->entry_count;
         row++) {
        uint64_t known = 0;
        for (size_t i = 0; i < model->callers.sums.count; i++) {
            const struct caller_sum *sum = table_row(&model->callers.sums, i);
            known += sum->entry == row->key ? sum->ns : 0;
        }
        if (!model_entry_has_callers(model, &row->entry) && model->scripts.are_sampled)
            add_entry_warning(
                subject, row, "sampled",
                text_format("The callers of %s are estimated from samples, and its arguments are not "
                            "known: only MEX files and R's routines can ask for those.",
                            row->label));
        else if (!model_entry_has_callers(model, &row->entry))
            add_entry_warning(subject, row, "cannot ask",
                              text_format("The callers of %s are not known: only MEX files with the C or "
                                          "Fortran API, and R's routines, can ask for them.",
                                          row->label));
        else if (model->ended && known < row->total_ns / 10 * 9 &&
                 row->total_ns - known > in_each_task(subject, 2 * MILLISECOND))
            add_entry_warning(
                subject, row, "unknown caller",
                text_format("For %.0f%% of the time of %s the caller is not known: those calls failed "
                            "or were under way at the attach, or the host would not say.",
                            100 - 100 * (double)known / (double)row->total_ns, row->label));
    }
}
