#include "profile/findings/code.h"

#include "base/memory.h"
#include "profile/model/unfold.h"
#include "profile/query/modules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEWEST_SAMPLES = 15 /* A sampled time needs this many to count as evidence. */
};

static const struct entry_row *end_of_entries(const struct subject *subject)
{
    return subject->profile->entries + subject->profile->entry_count;
}

static bool is_share(const struct subject *subject, uint64_t part, uint64_t whole, double share)
{
    return clock_seconds(part) * subject->model->settings->rate_hz >= FEWEST_SAMPLES &&
           (double)part >= share * (double)whole;
}

static const char *first_entry_in(const struct subject *subject, uint32_t module)
{
    for (const struct entry_row *row = subject->profile->entries; row < end_of_entries(subject); row++)
        if (row->entry.module == module)
            return row->entry.name;
    return NULL;
}

/* Returns text such as ", above all from fir.c:31", or "". The caller frees it. */
static char *name_main_line(const struct subject *subject, const struct entry_row *row,
                            enum activity activity)
{
    const struct profile *profile = subject->profile;
    const struct frames *frames = &subject->model->frames;
    AUTO_FREE uint64_t *sums = memory_zeroed(frames->places.count * sizeof *sums);
    uint32_t best = NONE;
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        const struct frame *frame = frames_at(frames, leaf->frame);
        if (leaf->cell->key.entry != row->key || frame->activity != activity || frame->charged == NONE)
            continue;
        sums[frame->charged] += leaf->times.cpu_ns;
        best = best == NONE || sums[frame->charged] > sums[best] ? frame->charged : best;
    }
    return best == NONE ? text_copy("")
                        : text_format(", above all from %s", frames_place_label(subject->model, best));
}

void find_nothing_watched(const struct subject *subject)
{
    const struct model *model = subject->model;
    const struct run_settings *settings = model->settings;
    if (model->has_watched)
        return;
    AUTO_FREE char *programs = list_names(model->programs, model->program_count);
    AUTO_FREE char *patterns =
        list_names((const char **)settings->module_patterns, settings->module_pattern_count);
    AUTO_FREE char *titles = hosts_list_titles();
    const char *tense = model->ended ? "was loaded" : "has been loaded yet";
    char *text;
    if (settings->module_pattern_count)
        text =
            text_format("No module that matches %s %s. Processes that ran: %s. A pattern must match a whole "
                        "file name or path, as in -m 'fir*'.",
                        patterns, tense, programs);
    else if (!model_is_of_a_program(model))
        text = text_format(
            "No %s %s. Processes that ran: %s. Check that the script reaches the call, and that %s. "
            "Use --all to profile %s's own code, or --module for another library.",
            model->host->extension, tense, programs, model->host->how_to_load, model->host->title);
    else
        text =
            text_format("No extension %s, and no %s did the work, so everything is profiled; "
                        "--module and --entry narrow that. Processes that ran: %s. If one of them hands the "
                        "work to a process that it did not start, try attaching to that one with -p PID.",
                        tense, titles, programs);
    add_note(subject, text)->explains_emptiness = true;
}

/* A support package, such as Rcpp, is hardly called itself. Its time is spent for another package's entries.
 */
static bool is_support_package(const struct subject *subject, const struct module_row *row)
{
    uint32_t module = row->module.id;
    uint64_t own_ns = 0, all_ns = 0;
    bool has_routines = false;
    for (size_t i = 0; i < subject->model->entries.count; i++) {
        const struct model_entry *entry = table_row(&subject->model->entries, i);
        uint64_t ns = (uint64_t)MAX(entry->totals.total_ns, 0);
        has_routines |= entry->module == module && entry->kind >= ENTRY_ROUTINE;
        own_ns += entry->module == module ? ns : 0;
        all_ns += ns;
    }
    return has_routines && (own_ns < all_ns / 10 || !is_share(subject, row->reached_ns, 0, 0) ||
                            hosts_recognise(NAME_OF_SUPPORT_LIBRARY, row->module.name));
}

void find_missing_debug_info(const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    AUTO_FREE const char **names = NULL;
    size_t count = 0;
    uint64_t at_stake = 0;
    uint32_t costliest = 0;
    for (const struct module_row *row = profile->modules; row < profile->modules + profile->module_count;
         row++) {
        /* A module with debug information has a little start-up code without, where a lone sample may fall.
         */
        bool is_stray =
            row->ns_without_lines < 20 * MILLISECOND && row->ns_without_lines * 100 < profile->selected_ns;
        if (row->ns_without_lines * 2 > row->reached_ns && !is_stray && row->module.built &&
            !is_support_package(subject, row)) {
            *APPEND(names, count) = row->module.name;
            at_stake += row->ns_without_lines;
            costliest = costliest ?: row->module.id;
        }
    }
    if (!count)
        return;
    AUTO_FREE char *list = list_names(names, count);
    AUTO_FREE char *command =
        query_rebuild_command(subject->model, model_module(subject->model, costliest), NULL);
    struct note *note = add_note(
        subject, text_format("%s %s no line information. To see source lines, install the debug package, or "
                             "rebuild with %s",
                             list, count == 1 ? "has" : "have", command));
    note->at_stake_ns = at_stake;
    note->entry = first_entry_in(subject, costliest);
}

void find_unoptimized(const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    for (const struct module_row *row = profile->modules; row < profile->modules + profile->module_count;
         row++) {
        uint64_t ns = 0;
        for (size_t i = 0; row->module.watched && i < profile->function_count; i++)
            if (profile->functions[i].function.module == row->module.id &&
                profile->functions[i].function.unoptimized)
                ns += profile->functions[i].self_ns;
        if (!is_share(subject, ns, row->reached_ns, 0.1) ||
            model_has_later_build(subject->model, &row->module))
            continue;
        bool optimizes;
        AUTO_FREE char *command = query_rebuild_command(subject->model, &row->module, &optimizes);
        add_finding(subject, first_entry_in(subject, row->module.id), ns,
                    text_format("%s was compiled without optimisation, and %.0f%% of its time is in such "
                                "code. Rebuild with -O2%s%s",
                                row->module.name, percent(ns, row->reached_ns),
                                optimizes ? ": " : " in place of any -O0.", optimizes ? command : ""));
    }
}

void find_stale_builds(const struct subject *subject)
{
    const struct model *model = subject->model;
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct model_module *module = table_row(&model->modules, i);
        if (!module->stale_since)
            continue;
        AUTO_FREE char *remedy =
            model->host ? model->host->reload_advice(module->path) : text_copy("Restart the program");
        add_finding(subject, first_entry_in(subject, module->id),
                    model_time_in_module_since(model, module->id, module->stale_since),
                    text_format("%s on disk is newer than the code that runs. %s to load the new build.",
                                module->name, remedy));
    }
}

void find_tiny_calls(const struct subject *subject)
{
    enum {
        FEWEST_CALLS = 10000,
        TINY_NS = 5000,
        SMALL_NS = 20000
    };
    for (const struct entry_row *row = subject->profile->entries; row < end_of_entries(subject); row++) {
        if (row->calls < FEWEST_CALLS || !row->p50_ns || row->p50_ns > SMALL_NS ||
            row->entry.kind == ENTRY_NAMED || !subject->model->host)
            continue;
        uint64_t gap_ns = row->entry.call_gaps.gap_ns;
        if (gap_ns && row->p50_ns <= MAX(TINY_NS, 2 * gap_ns))
            add_finding(
                subject, row->entry.name,
                MIN(gap_ns * row->calls, clock_between(row->total_ns, subject->profile->wall_ns)),
                text_format("%s was called %" PRIu64
                            " times, half of them for %.1f us or less, and the interpreter takes about %.1f "
                            "us from one call to the next. Pass the whole array, and loop inside %s.",
                            row->label, row->calls, (double)row->p50_ns / 1000, (double)gap_ns / 1000,
                            row->label));
    }
}

void find_host_copies(const struct subject *subject)
{
    const struct host *host = hosts_copier();
    for (const struct entry_row *row = subject->profile->entries; row < end_of_entries(subject); row++) {
        uint64_t inside = row->activity_ns[ACTIVITY_COPYING], ns = row->conversion_ns + inside,
                 whole = row->total_ns + row->conversion_ns;
        if (!is_share(subject, ns, whole, 0.2) || ns < row->calls * 20 * MICROSECOND)
            continue;
        AUTO_FREE char *line = name_main_line(subject, row, ACTIVITY_COPYING);
        add_finding(subject, row->entry.name, ns,
                    inside > row->conversion_ns
                        ? text_format("%s spends %.0f%% of the cost of %s copying its arguments%s. %s",
                                      host->title, percent(ns, whole), row->label, line,
                                      host->argument_copy_advice)
                        : text_format("%s spends %.0f%% of the cost of %s copying its results, after it has "
                                      "returned. %s",
                                      host->title, percent(ns, whole), row->label, host->result_copy_advice));
    }
}

void find_callbacks(const struct subject *subject)
{
    for (const struct entry_row *row = subject->profile->entries; row < end_of_entries(subject); row++) {
        uint64_t ns = row->activity_ns[ACTIVITY_CALLBACK],
                 whole = row->cpu_ns + row->wait_ns + row->worker_ns;
        if (!is_share(subject, ns, whole, 0.3))
            continue;
        AUTO_FREE char *line = name_main_line(subject, row, ACTIVITY_CALLBACK);
        add_finding(
            subject, row->entry.name, ns,
            text_format(
                "%s spends %.0f%% of its time calling back into the interpreter%s. If that is in a loop, "
                "call back once with a whole array; otherwise pass the answer in, or compute it natively.",
                row->label, percent(ns, whole), line));
    }
}

void find_worker_spin(const struct subject *subject)
{
    for (const struct entry_row *row = subject->profile->entries; row < end_of_entries(subject); row++) {
        uint64_t ns = row->activity_ns[ACTIVITY_THREADING], whole = row->cpu_ns + row->worker_ns;
        if (is_share(subject, ns, whole, 0.3))
            add_finding(subject, row->entry.name, ns,
                        text_format("The threads of %s spend %.0f%% of their CPU time in the threading "
                                    "runtime, mostly spinning for lack of work. Share the work evenly and in "
                                    "larger pieces, or use fewer threads with OMP_NUM_THREADS.",
                                    row->label, percent(ns, whole)));
    }
}

void find_reference_blas(const struct subject *subject)
{
    for (const struct entry_row *row = subject->profile->entries; row < end_of_entries(subject); row++) {
        uint64_t ns = row->activity_ns[ACTIVITY_REFERENCE_BLAS], whole = row->cpu_ns + row->worker_ns;
        if (!is_share(subject, ns, whole, 0.2))
            continue;
        AUTO_FREE char *line = name_main_line(subject, row, ACTIVITY_REFERENCE_BLAS);
        add_finding(subject, row->entry.name, ns,
                    text_format("%s spends %.0f%% of its time in the reference BLAS%s. Install OpenBLAS, or "
                                "without root set LD_PRELOAD to a libopenblas.so.",
                                row->label, percent(ns, whole), line));
    }
}
