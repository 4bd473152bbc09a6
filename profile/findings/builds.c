#include "profile/findings/builds.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"
#include "profile/findings/script.h"
#include "profile/findings/tally.h"
#include "profile/query/modules.h"

#include <stdlib.h>

static struct note *add_module_finding(const struct subject *subject, const struct model_module *module,
                                       uint32_t entry, uint64_t at_stake_ns, char *text)
{
    const struct entry_row *row = profile_entry(subject->profile, entry);
    FOR_EACH_ENTRY (other, subject)
        row = !row && other->entry.module == module->id ? other : row;
    struct note *note = add_finding(subject, row ? row->entry.name : NULL, at_stake_ns, text);
    note->subject = module->name;
    return note;
}

void find_nothing_watched(const struct subject *subject)
{
    const struct model *model = subject->model;
    const struct run_settings *settings = model->settings;
    if (model->has_watched)
        return;
    AUTO_FREE char *programs = text_list(model->programs, model->program_count);
    AUTO_FREE char *patterns =
        text_list((const char **)settings->module_patterns, settings->module_pattern_count);
    AUTO_FREE char *titles = hosts_list_titles();
    const char *tense = model->ended ? "was loaded" : "has been loaded yet";
    char *text;
    if (settings->module_pattern_count)
        text =
            text_format("No module that matches %s %s. Processes that ran: %s. A pattern must match a whole "
                        "file name or path, as in -m 'fir*'.",
                        patterns, tense, programs);
    else if (!model_is_of_a_program(model) && model_shows_code_of_host(model))
        text = text_format(
            "No %s %s, so all of the time is the script's, and %s's own code is profiled. If you expected "
            "one, check that the script reaches the call, and that %s. Processes that ran: %s.",
            model->host->extension, tense, model->host->title, model->host->how_to_load, programs);
    else if (!model_is_of_a_program(model) && script_has_most_time(&subject->profile->script))
        text = text_format(
            "No %s %s, so all of the time is the script's. If you expected one, check that the "
            "script reaches the call, and that %s. Processes that ran: %s. Use --all to profile %s's own "
            "code.",
            model->host->extension, tense, model->host->how_to_load, programs, model->host->title);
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

/* These sum the time in which a module is the innermost of the user's on the stack. */
struct module_times {
    uint64_t reached_ns, without_lines_ns, unoptimized_ns;
};

/* The result is in the order of the model's modules. */
static struct module_times *sum_modules(const struct subject *subject)
{
    const struct model *model = subject->model;
    const struct profile *profile = subject->profile;
    struct module_times *sums = memory_zeroed(model->modules.count * sizeof *sums);
    for (size_t i = 0; i < profile->leaf_count + profile->unlisted_count; i++) {
        const struct leaf *leaf = &profile->leaves[i];
        const struct frame *frame = real_frame(subject, leaf);
        uint32_t row = model->frames.functions[frame->function].module_row;
        if (frame->watched != NONE) {
            sums[frame->watched].reached_ns += times_sum(leaf->times);
            sums[frame->watched].without_lines_ns +=
                frame->flags & WATCHED_HAS_NO_LINE ? times_sum(leaf->times) : 0;
        }
        if (row == NONE)
            continue;
        struct module_times *sum = &sums[row];
        sum->reached_ns += row == frame->watched ? 0 : times_sum(leaf->times);
        sum->unoptimized_ns += is_unoptimized(model, frame) ? leaf->times.cpu_ns : 0;
    }
    return sums;
}

/* Lines make no code faster, so nothing is at stake. */
void find_missing_debug_info(const struct subject *subject)
{
    const struct model *model = subject->model;
    if (!subject->profile->lacks_lines)
        return;
    AUTO_FREE struct module_times *sums = sum_modules(subject);
    AUTO_FREE const char **names = NULL;
    size_t count = 0, costliest = 0;
    uint64_t all_ns = subject->profile->cpu_ns + subject->profile->wait_ns;
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct model_module *module = table_row(&model->modules, i);
        uint64_t ns = sums[i].without_lines_ns;
        /* A module with debug information has a little start-up code without, where a lone sample may fall.
         */
        bool is_stray = ns < in_each_task(subject, 20 * MILLISECOND) &&
                        (ns * 100 < all_ns || ns < in_each_task(subject, 5 * MILLISECOND));
        if (ns * 2 > sums[i].reached_ns && !is_stray && module->built && can_be_rebuilt(model, module)) {
            costliest = !count || ns > sums[costliest].without_lines_ns ? i : costliest;
            *APPEND(names, count) = module->name;
        }
    }
    if (!count)
        return;
    const struct model_module *module = table_row(&model->modules, costliest);
    AUTO_FREE char *list = text_list(names, count), *command = query_rebuild_command(model, module, "-g");
    add_module_finding(subject, module, 0, 0,
                       text_format("%s %s no line information. To see source lines, rebuild with %s", list,
                                   count == 1 ? "has" : "have", command));
}

static bool has_unoptimized_function(const struct model *model)
{
    for (size_t i = 0; i < model->stacks.functions.count; i++)
        if (((const struct function *)table_row(&model->stacks.functions, i))->unoptimized)
            return true;
    return false;
}

struct culprit {
    uint32_t entry, place;
};

/* Finds the entry and the line that have most of a module's unoptimised time. */
static struct culprit find_most_unoptimized(const struct subject *subject, size_t module_row)
{
    const struct profile *profile = subject->profile;
    CLEANUP(tally_done) struct tally entries = {0};
    CLEANUP(tally_done) struct tally places = {0};
    for (size_t i = 0; i < profile->leaf_count + profile->unlisted_count; i++) {
        const struct leaf *leaf = &profile->leaves[i];
        const struct frame *frame = real_frame(subject, leaf);
        if (subject->model->frames.functions[frame->function].module_row != module_row ||
            !is_unoptimized(subject->model, frame))
            continue;
        tally_add(&entries, leaf->cell->key.entry, leaf->times.cpu_ns);
        if (frame->charged != NONE)
            tally_add(&places, frame->charged, leaf->times.cpu_ns);
    }
    return (struct culprit){tally_leader(&entries, 0), tally_leader(&places, NONE)};
}

void find_unoptimized(const struct subject *subject)
{
    const struct model *model = subject->model;
    const struct host *host = model->host;
    if (!has_unoptimized_function(model))
        return;
    AUTO_FREE struct module_times *sums = sum_modules(subject);
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct model_module *module = table_row(&model->modules, i);
        const struct module_times *sum = &sums[i];
        if (!is_share(subject, sum->unoptimized_ns, sum->reached_ns, 0.1) || !can_be_rebuilt(model, module))
            continue;
        AUTO_FREE char *special =
            host && host->optimizing_advice ? host->optimizing_advice(module->path) : NULL;
        AUTO_FREE char *command =
            module->watched && host ? query_rebuild_command(model, module, "-g -O2") : NULL;
        AUTO_FREE char *advice = special ? text_copy(special)
                                         : text_format("Rebuild with -O2 in place of any -O0%s%s",
                                                       command ? ": " : ".", command ?: "");
        struct culprit most = find_most_unoptimized(subject, i);
        const struct entry_row *row = profile_entry(subject->profile, most.entry);
        bool is_parallel = row && row->worker_ns > row->cpu_ns / 10;
        add_module_finding(
            subject, module, most.entry,
            is_parallel ? as_delay(row, sum->unoptimized_ns) : sum->unoptimized_ns,
            text_format(
                "%s was compiled without optimisation, and %.0f%% of its time is in such code%s%s. %s",
                module->name, percent(sum->unoptimized_ns, sum->reached_ns), most.place == NONE ? "" : ", as",
                at_line(subject, most.place), advice))
            ->remedy = special ? host : NULL;
    }
}

void find_stale_builds(const struct subject *subject)
{
    const struct model *model = subject->model;
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct model_module *module = table_row(&model->modules, i);
        if (!module->stale_since)
            continue;
        const char *title = model->host ? model->host->title : "the program";
        bool is_pinned = module->pinned_by && !module->is_temporary;
        AUTO_FREE char *reload = model->host && module->watched && !is_pinned
                                     ? model->host->reload_advice(module->path)
                                     : text_format("Restart %s", title);
        AUTO_FREE char *cause =
            is_pinned ? text_format(" It has a unique symbol, %s, and such a symbol keeps a file from "
                                    "being unloaded. Build with -fno-gnu-unique to avoid that.",
                                    module->pinned_by)
                      : text_copy("");
        add_module_finding(
            subject, module, 0, model_time_in_module_since(model, module->id, module->stale_since),
            text_format("%s on disk is newer than the code that runs. %s to load the new build.%s",
                        module->name, reload, cause))
            ->remedy = string_pool_add(&subject->model->strings, reload);
    }
}

void find_reference_blas(const struct subject *subject)
{
    static const char remedy[] = "Install OpenBLAS, or without root set LD_PRELOAD to a libopenblas.so.";
    if (find_reference_blas_in_script(subject, remedy))
        return;
    FOR_EACH_ENTRY (row, subject) {
        struct evidence blas = evidence_gather(subject, row, ACTIVITY_REFERENCE_BLAS, 0, NULL);
        uint64_t ns = blas.times.cpu_ns, whole = row->cpu_ns + row->worker_ns;
        if (is_share(subject, ns, whole, 0.2))
            add_entry_finding(subject, row, blas.place, as_delay(row, ns),
                              text_format("%s spends %.0f%% of its time in the reference BLAS%s. %s",
                                          row->label, percent(ns, whole), at_line(subject, blas.place),
                                          remedy));
    }
}
