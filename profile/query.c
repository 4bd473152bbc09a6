#include "profile/query.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/query_code.h"
#include "profile/query_processes.h"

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

const char *profile_module_label(struct model *model, uint32_t module, const char *name)
{
    const struct model_module *known = model_module(model, module);
    if (!known || !known->has_other_builds)
        return name;
    AUTO_FREE char *label = text_format("%s #%u", name, known->build);
    return string_pool_add(&model->strings, label);
}

static uint64_t at_least_zero(int64_t value)
{
    return (uint64_t)MAX(value, 0);
}

static struct entry_row row_for_entry(struct model *model, const struct model_entry *entry)
{
    const struct model_module *module = model_module(model, entry->module);
    struct entry_row row = {.key = entry->id,
                            .entry = *entry,
                            .label = profile_module_label(model, entry->module, entry->name),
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
    row.entry.buckets = NULL;
    return row;
}

/* In the model's order, so that a cell's ids lead to them. */
static void start_rows(struct profile *profile, struct model *model)
{
    for (size_t i = 0; i < model->entries.count; i++)
        *APPEND(profile->entries, profile->entry_count) = row_for_entry(model, table_row(&model->entries, i));
    for (size_t i = 0; i < model->modules.count; i++)
        APPEND(profile->modules, profile->module_count)->module =
            *(struct model_module *)table_row(&model->modules, i);
    for (size_t i = 0; i < model->threads.count; i++)
        APPEND(profile->threads, profile->thread_count)->thread =
            *(struct model_thread *)table_row(&model->threads, i);
}

static bool is_in_scope(const struct profile *profile, const struct model *model, const struct cell_key *key)
{
    bool is_helper = (model->host || model->has_watched) && !(key->flags & SAMPLE_FROM_HOST);
    return key->entry || key->flags & CELL_HAS_WATCHED_FRAME ||
           (profile->everything_in_scope && key->stack != NO_STACK && !is_helper);
}

static void add_cell(struct profile *profile, const struct model *model, const struct cell *cell)
{
    uint32_t flags = cell->key.flags, entry = table_find(&model->entries, &cell->key.entry);
    profile->in_scope += cell->samples;
    profile->truncated += flags & SAMPLE_TRUNCATED ? cell->samples : 0;
    profile->repaired += flags & SAMPLE_REPAIRED ? cell->samples : 0;
    *(flags & SAMPLE_WAITING ? &profile->wait_ns : &profile->cpu_ns) += cell->weight_ns;
    struct thread_row *thread = &profile->threads[cell->key.thread];
    *(flags & SAMPLE_WAITING ? &thread->wait_ns : &thread->in_scope_ns) += cell->weight_ns;
    if (entry == TABLE_NONE)
        return;
    struct entry_row *row = &profile->entries[entry];
    *(flags & SAMPLE_WAITING  ? &row->wait_ns
      : flags & SAMPLE_WORKER ? &row->worker_ns
                              : &row->cpu_ns) += cell->weight_ns;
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

static void finish_rows(struct profile *profile, const struct model *model)
{
    size_t kept = 0;
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count;
         row++) {
        /* An entry with no probe stays, since nobody knows that it was not called; a package has too many. */
        bool uncounted = row->entry.probe == PROBE_NONE;
        if (row->calls || row->total_ns ||
            (uncounted && row->entry.kind <= ENTRY_NAMED && !has_called_namesake(model, &row->entry)))
            profile->entries[kept++] = *row;
        else
            profile->unseen_uncounted += uncounted && row->entry.kind == ENTRY_ROUTINE;
    }
    profile->entry_count = kept;
    memory_sort(profile->entries, profile->entry_count, sizeof *profile->entries, compare_entries);
    memory_sort(profile->modules, profile->module_count, sizeof *profile->modules, compare_modules);
    memory_sort(profile->threads, profile->thread_count, sizeof *profile->threads, compare_threads);
}

static void list_crash_frames(struct profile *profile, struct model *model)
{
    const struct stacks *stacks = &model->stacks;
    for (uint32_t stack = model->crash.signal ? model->crash.stack : NO_STACK; stack != NO_STACK;) {
        const struct stack_node *node = table_row(&stacks->nodes, stack);
        size_t count;
        const uint32_t *ids = model_lines_of(model, node, &count);
        for (size_t i = 0; i < count; i++) {
            const struct line *line = table_row(&stacks->lines, ids[i]);
            const struct function *function = table_row(&stacks->functions, line->function);
            const struct model_module *module = model_module(model, function->module);
            *APPEND(profile->crash_frames, profile->crash_frame_count) =
                (struct crash_frame){function->name, module ? module->name : "", line->file, line->number};
        }
        stack = node->caller;
    }
}

void profile_init(struct profile *profile, struct model *model, uint32_t entry)
{
    *profile = (struct profile){
        .wall_ns = model->started ? clock_between(model->started, model->latest) : 0,
        .everything_in_scope = model->settings->all || (!model->host && !model->has_watched),
    };
    start_rows(profile, model);

    AUTO_FREE const struct cell **selected = NULL;
    size_t selected_count = 0;
    for (size_t i = 0; i < model->cells.count; i++) {
        const struct cell *cell = table_row(&model->cells, i);
        profile->taken += cell->samples;
        if (!is_in_scope(profile, model, &cell->key)) {
            profile->host_ns += cell->key.flags & SAMPLE_FROM_HOST ? cell->weight_ns : 0;
            continue;
        }
        add_cell(profile, model, cell);
        if (cell->key.stack != NO_STACK && (entry == ALL_ENTRIES || cell->key.entry == entry))
            *APPEND(selected, selected_count) = cell;
    }
    query_code(profile, model, selected, selected_count);
    list_crash_frames(profile, model);
    query_processes(profile, model);
    finish_rows(profile, model);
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
    free(profile->crash_frames);
    *profile = (struct profile){0};
}

void profile_add_source_text(struct model *model, struct line_row *lines, size_t count)
{
    for (struct line_row *line = lines; line < lines + count; line++) {
        const struct function *function = table_row(&model->stacks.functions, line->function);
        const struct model_module *module = model_module(model, function->module);
        line->text = model_source_line(model, module, line->file, line->number);
    }
}
