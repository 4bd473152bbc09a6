#include "profile/query/profile.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/model/expand.h"
#include "profile/query/code.h"
#include "profile/query/leaves.h"
#include "profile/query/processes.h"
#include "profile/ranks/row_spreads.h"

#include <stdlib.h>

uint64_t profile_percentile(const struct model_entry *entry, unsigned percent)
{
    uint64_t timed = 0, seen = 0;
    for (unsigned bucket = 0; entry->buckets && bucket < LATENCY_BUCKETS; bucket++)
        timed += entry->buckets[bucket];
    uint64_t rank = (timed * percent + 99) / 100;
    if (rank == timed || rank == 1)
        return rank == timed ? entry->totals.max_ns : entry->totals.min_ns;
    unsigned bucket = 0;
    while ((seen += entry->buckets[bucket]) < rank)
        bucket++;
    return MAX(entry->totals.min_ns, MIN(latency_bucket_middle(bucket), entry->totals.max_ns));
}

static uint64_t at_least_zero(int64_t value)
{
    return (uint64_t)MAX(value, 0);
}

static struct entry_row row_for_entry(struct model *model, const struct period *period, size_t index)
{
    const struct model_entry *entry = &period->entries[index];
    const struct model_module *module = model_module(model, entry->module);
    struct entry_row row = {.key = entry->id,
                            .entry = *entry,
                            .label = model_label_with_build(model, entry->module, entry->name),
                            .module = module ? module->name : "",
                            .build = module ? module->build : 1,
                            .calls = at_least_zero(entry->totals.calls),
                            .errors = at_least_zero(entry->totals.errors),
                            .open = at_least_zero(entry->totals.open),
                            .total_ns = at_least_zero(entry->totals.total_ns),
                            .self_ns = at_least_zero(entry->totals.self_ns),
                            .min_ns = entry->totals.min_ns,
                            .p50_ns = profile_percentile(entry, 50),
                            .p99_ns = profile_percentile(entry, 99),
                            .max_ns = entry->totals.max_ns};
    row.calls_per_ks = period->calls_per_ks[index];
    row.kind_ns[CODE_HOST] = clock_between(row.self_ns, row.total_ns);
    /* The step that is under way would read low, so it is left out. */
    for (uint64_t i = 0, step = period->trend_end / TREND_STEP - TREND_STEPS; i < TREND_STEPS; i++, step++)
        row.trend_ns[i] = entry->last_step - step < TREND_STEPS ? entry->trend_ns[step % TREND_STEPS] : 0;
    return row;
}

/* The rows start in the model's order, so that a cell's ids lead to them. */
static void start_rows(struct profile *profile, struct model *model, const struct period *period)
{
    for (size_t i = 0; i < period->entry_count; i++)
        *APPEND(profile->entries, profile->entry_count) = row_for_entry(model, period, i);
    for (size_t i = 0; i < model->modules.count; i++) {
        const struct model_module *module = table_row(&model->modules, i);
        *APPEND(profile->modules, profile->module_count) =
            (struct module_row){.module = *module, .has_later_build = model_has_later_build(model, module)};
    }
    for (struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count; row++) {
        uint32_t module = table_find(&model->modules, &row->entry.module);
        row->has_later_build = module != TABLE_NONE && profile->modules[module].has_later_build;
    }
    for (size_t i = 0; i < period->thread_count; i++)
        *APPEND(profile->threads, profile->thread_count) =
            (struct thread_row){.key = i, .thread = period->threads[i]};
}

static bool is_in_scope(const struct profile *profile, bool is_program, const struct cell_key *key)
{
    bool is_helper = !is_program && !(key->flags & SAMPLE_FROM_HOST);
    return (key->entry && !(key->flags & CELL_IS_CONVERSION)) || key->flags & CELL_HAS_WATCHED_FRAME ||
           (profile->everything_in_scope && key->stack != NO_STACK && !is_helper);
}

static struct times times_of(const struct cell *cell)
{
    uint32_t flags = cell->key.flags;
    uint64_t ns = cell_listed_ns(cell);
    return flags & SAMPLE_WAITING
               ? (struct times){.wait_ns = ns}
               : (struct times){.cpu_ns = ns,
                                .kernel = {flags & SAMPLE_SYSTEM_CALL ? ns : 0,
                                           (flags & SAMPLE_IN_KERNEL) == SAMPLE_PAGE_FAULT ? ns : 0}};
}

static void add_overhead(struct profile *profile, const struct cell *cell, uint32_t entry)
{
    profile->overhead_ns += times_of(cell).cpu_ns;
    if (entry != TABLE_NONE && !(cell->key.flags & SAMPLE_WORKER)) {
        profile->entries[entry].overhead_ns += cell->weight_ns;
        profile->entries[entry].samples += cell->samples;
    }
}

static void add_cell(struct profile *profile, const struct cell *cell, uint32_t entry,
                     const struct frame *frame)
{
    uint32_t flags = cell->key.flags;
    profile->in_scope += cell->samples;
    profile->truncated += flags & SAMPLE_TRUNCATED ? cell->samples : 0;
    profile->repaired += flags & SAMPLE_REPAIRED ? cell->samples : 0;
    profile->unseen_ns += flags & SAMPLE_UNSEEN ? cell->weight_ns : 0;
    profile->late_ns += flags & SAMPLE_LATE ? times_of(cell).cpu_ns : 0;
    *(flags & SAMPLE_WAITING ? &profile->wait_ns : &profile->cpu_ns) += cell_listed_ns(cell);
    uint64_t mpi_ns = flags & CELL_WAITS_FOR_RANKS ? cell_listed_ns(cell) : 0;
    profile->mpi_ns += mpi_ns;
    if (entry == TABLE_NONE)
        return;
    struct entry_row *row = &profile->entries[entry];
    struct times times = times_of(cell);
    if (flags & SAMPLE_WORKER) {
        row->worker_ns += times.cpu_ns;
        return;
    }
    row->cpu_ns += times.cpu_ns;
    row->wait_ns += times.wait_ns;
    row->mpi_ns += mpi_ns;
    row->samples += cell->samples;
    row->kind_ns[frame->kind] += times.cpu_ns;
    kernel_time_add(&row->kernel, times.kernel);
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry_row *left = a, *right = b;
    return COMPARE(right->total_ns, left->total_ns) ?: COMPARE(left->key, right->key);
}

static int compare_modules(const void *a, const void *b)
{
    const struct module_row *left = a, *right = b;
    return COMPARE(right->self_ns, left->self_ns) ?: COMPARE(left->module.id, right->module.id);
}

static int compare_threads(const void *a, const void *b)
{
    const struct thread_row *left = a, *right = b;
    return COMPARE(right->thread.cpu_ns, left->thread.cpu_ns) ?: COMPARE(left->thread.tid, right->thread.tid);
}

/* A short name for --entry may happen to fit a function of libc too. */
static bool has_called_namesake(const struct model *model, const struct model_entry *entry)
{
    for (size_t i = 0; entry->kind == ENTRY_NAMED && i < model->entries.count; i++) {
        const struct model_entry *other = table_row(&model->entries, i);
        if (other->name == entry->name && other->module != entry->module && other->totals.calls)
            return true;
    }
    return false;
}

/* Rcpp gives each build a file name of its own, and two packages may share a routine's name. */
static void tell_namesakes_apart(struct profile *profile, struct model *model)
{
    CLEANUP(table_done) struct table labels;
    table_init(&labels, sizeof(const char *), 2 * sizeof(size_t));
    for (size_t i = 0; i < profile->entry_count; i++)
        ((size_t *)table_intern_row(&labels, &profile->entries[i].label))[1]++;
    for (struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count; row++) {
        if (((const size_t *)table_intern_row(&labels, &row->label))[1] > 1) {
            AUTO_FREE char *label = text_format("%s (%s)", row->label, row->module);
            row->label = string_pool_add(&model->strings, label);
        }
    }
}

static void show_self_times_if_nested(struct profile *profile)
{
    bool nests = false;
    for (size_t i = 0; i < profile->entry_count; i++)
        nests |=
            profile->entries[i].self_ns < profile->entries[i].total_ns - profile->entries[i].total_ns / 100;
    for (size_t i = 0; nests && i < profile->entry_count; i++)
        profile->entries[i].nested_self_ns = profile->entries[i].self_ns;
}

static void finish_rows(struct profile *profile, struct model *model)
{
    size_t kept = 0;
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count;
         row++) {
        /* An entry with no probe stays, since it may have been called. A package's routines are too many for
         * that. */
        bool uncounted = row->entry.probe == PROBE_NONE;
        if (row->calls || row->total_ns ||
            (uncounted && row->entry.kind <= ENTRY_NAMED && !has_called_namesake(model, &row->entry)))
            profile->entries[kept++] = *row;
        else
            profile->unseen_uncounted += uncounted && row->entry.kind == ENTRY_ROUTINE;
    }
    profile->entry_count = kept;
    tell_namesakes_apart(profile, model);
    show_self_times_if_nested(profile);
    memory_sort(profile->entries, profile->entry_count, sizeof *profile->entries, compare_entries);
    memory_sort(profile->modules, profile->module_count, sizeof *profile->modules, compare_modules);
    memory_sort(profile->threads, profile->thread_count, sizeof *profile->threads, compare_threads);
}

static void add_leaf(struct profile *profile, const struct model *model, const struct cell *cell,
                     uint32_t stack, uint32_t frame)
{
    const struct frame *real = frames_at(&model->frames, frame);
    profile->lacks_lines |= real->flags & WATCHED_HAS_NO_LINE;
    profile->leaves[profile->leaf_count++] = (struct leaf){
        cell, stack, profile->is_folded ? real->folded : frame, frame, real->activities, times_of(cell)};
}

static void add_cells(struct profile *profile, struct model *model, const struct period *period,
                      enum stack_choice choice)
{
    profile->leaves = memory_resize(NULL, period->cell_count * sizeof *profile->leaves);
    bool is_program = model_is_of_a_program(model);
    AUTO_FREE bool *in_scope = memory_zeroed(period->cell_count);
    uint32_t entry = 0, entry_row = TABLE_NONE;
    for (const struct cell *cell = period->cells; cell < period->cells + period->cell_count; cell++) {
        bool has_script = choice != STACKS_NATIVE && cell->key.script_stack != NO_STACK;
        uint32_t stack = has_script ? cell->key.script_stack : cell->key.stack;
        profile->taken += cell->samples;
        profile->has_low_rate |= cell->key.flags & SAMPLE_AT_LOW_RATE;
        if (cell->key.entry != entry)
            entry_row = table_find(&model->entries, &cell->key.entry);
        entry = cell->key.entry;
        if (cell->key.flags & SAMPLE_OVERHEAD) {
            add_overhead(profile, cell, entry_row);
            continue;
        }
        bool is_conversion = cell->key.flags & CELL_IS_CONVERSION;
        if (is_conversion && entry_row != TABLE_NONE)
            profile->entries[entry_row].conversion_ns += cell->weight_ns;
        if (cell_is_only_of_script(&cell->key) || !is_in_scope(profile, is_program, &cell->key)) {
            profile->host_ns += cell->key.flags & SAMPLE_FROM_HOST ? times_of(cell).cpu_ns : 0;
            if (has_script && choice == STACKS_OF_WHOLE_JOB)
                add_leaf(profile, model, cell, stack, frames_of_stack(model, stack));
            continue;
        }
        in_scope[cell - period->cells] = true;
        uint32_t frame = frames_of_stack(model, stack);
        add_cell(profile, cell, is_conversion ? TABLE_NONE : entry_row,
                 frame == NONE ? &(struct frame){.kind = CODE_OWN} : frames_at(&model->frames, frame));
        if (frame != NONE)
            add_leaf(profile, model, cell, stack, frame);
    }
    profile_sum_threads(profile, model, period, in_scope);
}

void profile_init(struct profile *profile, struct model *model, const struct period *period,
                  struct focus focus)
{
    *profile = (struct profile){
        .is_whole = period->span == SPAN_WHOLE && !period->is_narrowed && !focus.entry && !focus.pid &&
                    !focus.tid && !focus.script_file,
        .is_folded = focus.is_folded,
        .wall_ns = period->wall_ns,
        .everything_in_scope =
            model->settings->all || model_is_of_a_program(model) || model_shows_code_of_host(model),
    };
    start_rows(profile, model, period);
    add_cells(profile, model, period, focus.stacks);
    script_profile_init(&profile->script, model, period,
                        (struct script_focus){focus.entry, focus.pid, focus.tid, focus.is_folded});
    profile_choose_leaves(profile, model, focus);
    for (size_t i = 0; i < model->callers.sums.count; i++)
        frames_of_stack(model, ((const struct caller_sum *)table_row(&model->callers.sums, i))->stack);
    for (size_t i = 0; i < period->heap_sum_count; i++)
        frames_of_stack(model, period->heap_sums[i].stack);
    crash_report_init(&profile->crash, model);
    problem_list_init(&profile->problems, model);
    profile_sum_code(profile, model);
    profile_sum_processes(profile, model, period);
    if (profile->ranks.peer_count && !focus.pid)
        profile_add_spreads(profile, model);
    finish_rows(profile, model);
    heap_profile_init(&profile->heap, model, period, focus.entry);
    gpu_profile_init(&profile->gpu, model, period, focus.entry);
}

enum stack_choice profile_usual_stacks(const struct model *model)
{
    return model->settings->callers && model->scripts.are_sampled ? STACKS_WITH_SCRIPTS : STACKS_NATIVE;
}

void profile_done(struct profile *profile)
{
    free(profile->entries);
    free(profile->functions);
    free(profile->lines);
    free(profile->hot_lines);
    free(profile->modules);
    free(profile->threads);
    free(profile->processes);
    ranks_done(&profile->ranks);
    crash_report_done(&profile->crash);
    problem_list_done(&profile->problems);
    script_profile_done(&profile->script);
    heap_profile_done(&profile->heap);
    gpu_profile_done(&profile->gpu);
    free(profile->leaves);
    free(profile->frame_totals);
    free(profile->line_sums);
    *profile = (struct profile){0};
}

const struct function_row *profile_function(const struct profile *profile, uint32_t function)
{
    for (size_t i = 0; i < profile->function_count; i++)
        if (profile->functions[i].key == function)
            return &profile->functions[i];
    return NULL;
}

const struct entry_row *profile_entry(const struct profile *profile, uint32_t entry)
{
    for (size_t i = 0; i < profile->entry_count; i++)
        if (profile->entries[i].key == entry)
            return &profile->entries[i];
    return NULL;
}
