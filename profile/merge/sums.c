#include "profile/merge/sums.h"

#include "base/memory.h"
#include "profile/update/calls.h"
#include "profile/update/update.h"

#include <stdlib.h>

struct known_entry {
    const char *name;
    uint64_t address, module; /* The key ends here. */
    uint32_t id;
};

void merge_sums_init(struct merger *merger)
{
    table_init(&merger->entries, offsetof(struct known_entry, id), sizeof(struct known_entry));
}

static void merge_process(struct merge_part *part, const struct model_process *from)
{
    int32_t pid = part_pid(part, from->pid);
    struct model_process *to = table_intern_row(&part->to->processes, &pid);
    *to = *from;
    to->pid = pid;
    to->task += part->first_task;
    to->arguments = NULL;
    size_t count = 0;
    do
        *APPEND(to->arguments, count) = NULL;
    while ((to->arguments[count - 1] = part_text(part, from->arguments[count - 1])));
}

static uint32_t add_thread(struct merge_part *part, struct model_thread thread)
{
    struct model *model = part->to;
    size_t count = model->threads.count;
    uint32_t row = table_intern(&model->threads, &thread);
    *(struct model_thread *)table_row(&model->threads, row) = thread;
    if (part->merger->pools_cells && row == count)
        APPEND(model->pooled, count);
    return row;
}

static uint32_t merge_thread(struct merge_part *part, struct model_thread thread)
{
    thread.pid = part_pid(part, thread.pid);
    thread.name = part_text(part, thread.name);
    uint64_t *const times[] = {&thread.first_in_call, &thread.last_in_call, &thread.first_in_script,
                               &thread.last_in_script};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] = part_time(part, *times[i]);
    return add_thread(part, thread);
}

/* A script's line counts the time of forked processes apart, so they have a stand-in of their own. */
static uint32_t stand_in_for(struct merge_part *part, int32_t pid)
{
    const struct model_process *process = model_process(part->to, pid);
    uint32_t *stand_in = &part->merger->stand_ins[process && process->is_copy];
    if (*stand_in == NONE)
        *stand_in = add_thread(
            part, (struct model_thread){.pid = pid, .tid = POOL_TID, .name = part_text(part, "all ranks")});
    return *stand_in;
}

static void merge_threads(struct merge_part *part)
{
    const struct table *threads = &part->from->threads;
    part->threads = memory_resize(NULL, threads->count * sizeof *part->threads);
    for (size_t i = 0; i < threads->count; i++) {
        struct model_thread thread = *(const struct model_thread *)table_row(threads, i);
        /* The part's stand-ins give way to the merge's own. */
        part->threads[i] = part->from->pooled && thread.tid == POOL_TID ? NONE : merge_thread(part, thread);
    }
}

static void add_totals(struct event_totals *sum, const struct event_totals *more)
{
    sum->calls = wrapping_sum(sum->calls, more->calls);
    sum->errors = wrapping_sum(sum->errors, more->errors);
    sum->open = wrapping_sum(sum->open, more->open);
    sum->joined = wrapping_sum(sum->joined, more->joined);
    sum->total_ns = wrapping_sum(sum->total_ns, more->total_ns);
    sum->self_ns = wrapping_sum(sum->self_ns, more->self_ns);
    sum->max_ns = MAX(sum->max_ns, more->max_ns);
    sum->min_ns = more->min_ns && (!sum->min_ns || more->min_ns < sum->min_ns) ? more->min_ns : sum->min_ns;
}

static void add_call_times(const struct merge_part *part, struct model_entry *to,
                           const struct model_entry *from)
{
    if (from->buckets && !to->buckets)
        to->buckets = memory_zeroed(LATENCY_BUCKETS * sizeof *to->buckets);
    for (size_t i = 0; from->buckets && i < LATENCY_BUCKETS; i++)
        to->buckets[i] += from->buckets[i];
    for (size_t i = 0; i < from->slowest_count; i++)
        model_entry_add_call(
            to, (struct finished_call){from->slowest[i].start + part->shift, from->slowest[i].duration_ns});
    for (uint64_t age = 0, step = from->last_step; age < TREND_STEPS && age <= from->last_step; age++, step--)
        if (from->trend_ns[step % TREND_STEPS])
            model_entry_add_to_trend(to, (step * TREND_STEP + TREND_STEP / 2 + part->shift) / TREND_STEP,
                                     from->trend_ns[step % TREND_STEPS]);
    call_gaps_merge(&to->call_gaps, from->call_gaps.gap_ns, (uint64_t)from->totals.calls);
}

static void merge_entry(struct merge_part *part, const struct model_entry *from)
{
    struct known_entry *known = table_intern_row(
        &part->merger->entries, &(struct known_entry){part_text(part, from->name), from->address,
                                                      part_id(&part->modules, from->module), 0});
    known->id = known->id ?: (uint32_t)part->merger->entries.count;
    part_map_id(&part->entries, from->id, known->id);
    struct model_entry *to = table_intern_row(&part->to->entries, &known->id);
    if (!to->name)
        *to = (struct model_entry){.id = known->id,
                                   .module = (uint32_t)known->module,
                                   .probe = PROBE_JUMP,
                                   .kind = from->kind,
                                   .address = from->address,
                                   .name = known->name,
                                   .symbol = part_text(part, from->symbol),
                                   .reason = part_text(part, from->reason)};
    /* A count is no more exact than its worst part. */
    if (from->probe < to->probe) {
        to->probe = from->probe;
        to->reason = part_text(part, from->reason);
    }
    to->kind = MIN(to->kind, from->kind);
    add_totals(&to->totals, &from->totals);
    add_call_times(part, to, from);
    speeds_add(&to->speeds, from->speeds);
    to->coercions_vary |= from->coercions_vary || (to->coercion.bytes && from->coercion.bytes &&
                                                   to->coercion.bytes != from->coercion.bytes);
    if (from->coercion.bytes > to->coercion.bytes)
        to->coercion = (struct coercion){part_text(part, from->coercion.from),
                                         part_text(part, from->coercion.to), from->coercion.bytes};
}

static void merge_entry_shares(struct merge_part *part)
{
    const struct model *from = part->from;
    for (size_t i = 0; i < from->entry_shares.count; i++) {
        struct entry_share share = *(const struct entry_share *)table_row(&from->entry_shares, i);
        share.pid = part_pid(part, share.pid);
        share.entry = part_id(&part->entries, share.entry);
        model_add_entry_share(part->to, share);
    }
    /* An older recording has only the totals, which are all its task's. */
    for (size_t i = 0; !from->entry_shares.count && i < from->entries.count; i++) {
        const struct model_entry *entry = table_row(&from->entries, i);
        const struct event_totals *totals = &entry->totals;
        if (totals->calls || totals->total_ns)
            model_add_entry_share(part->to,
                                  (struct entry_share){part_pid(part, from->root),
                                                       part_id(&part->entries, entry->id), totals->calls,
                                                       totals->errors, totals->total_ns, totals->self_ns});
    }
}

static uint32_t merge_cell(struct merge_part *part, const struct cell *from, uint32_t thread)
{
    struct cell_key key = {part_stack(part, from->key.stack), part_id(&part->entries, from->key.entry),
                           thread, from->key.flags, part_stack(part, from->key.script_stack)};
    if (key.stack != NO_STACK && part->is_cut[from->key.stack]) {
        key.flags |= SAMPLE_TRUNCATED;
        model_warn_of_cut_stacks(part->to);
    }
    uint32_t row = table_intern(&part->to->cells, &key);
    struct cell *to = table_row(&part->to->cells, row);
    to->weight_ns += from->weight_ns;
    to->delay_ns += from->delay_ns;
    to->samples += from->samples;
    return row;
}

/* A list that grew by doubling would waste a quarter of the largest thing in a merge. */
static void keep_shares(struct merge_part *part, uint32_t thread, struct cell_shares list,
                        const uint32_t *cells)
{
    struct cell_shares *kept = &part->to->pooled[thread];
    *kept = (struct cell_shares){memory_resize(kept->shares, list.count * sizeof *list.shares), list.count};
    for (size_t i = 0; i < list.count; i++)
        kept->shares[i] = (struct cell_share){cells[list.shares[i].cell], list.shares[i].weight_ns,
                                              list.shares[i].delay_ns};
}

static void pool_cells(struct merge_part *part)
{
    const struct model *from = part->from;
    AUTO_FREE uint32_t *cells = memory_resize(NULL, from->cells.count * sizeof *cells);
    AUTO_FREE uint32_t *stand_ins = memory_resize(NULL, from->threads.count * sizeof *stand_ins);
    for (size_t i = 0; i < from->threads.count; i++)
        stand_ins[i] = stand_in_for(
            part, part_pid(part, ((const struct model_thread *)table_row(&from->threads, i))->pid));
    for (size_t i = 0; i < from->cells.count; i++) {
        const struct cell *cell = table_row(&from->cells, i);
        cells[i] = merge_cell(part, cell, stand_ins[cell->key.thread]);
    }
    struct cell_shares *lists = from->pooled
                                    ?: cell_shares_of((const struct cell *)(const void *)from->cells.rows,
                                                      from->cells.count, from->threads.count);
    for (size_t i = 0; i < from->threads.count; i++)
        if (part->threads[i] != NONE)
            keep_shares(part, part->threads[i], lists[i], cells);
    if (!from->pooled)
        cell_shares_free(lists, from->threads.count);
}

void merge_sums(struct merge_part *part)
{
    const struct model *from = part->from;
    for (size_t i = 0; i < from->processes.count; i++)
        merge_process(part, table_row(&from->processes, i));
    merge_threads(part);
    for (size_t i = 0; i < from->entries.count; i++)
        merge_entry(part, table_row(&from->entries, i));
    merge_entry_shares(part);
    if (part->merger->pools_cells) {
        pool_cells(part);
        return;
    }
    for (size_t i = 0; i < from->cells.count; i++) {
        const struct cell *cell = table_row(&from->cells, i);
        merge_cell(part, cell, part->threads[cell->key.thread]);
    }
}
