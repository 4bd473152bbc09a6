#include "profile/query/diff.h"

#include "base/memory.h"
#include "profile/model/model.h"

#include <stdlib.h>
#include <string.h>

/* A GPU has its time to itself, but does not repeat itself exactly either. */
#define GPU_NOISE 0.03
#define GPU_NOISE_OF_ONE 0.1

struct rows {
    struct diff_row *rows;
    size_t count;
    struct run_conditions runs[2];
};

static struct diff_row *add_row(struct rows *rows, const char *name, const char *module, const char *label)
{
    struct diff_row *row = APPEND(rows->rows, rows->count);
    *row = (struct diff_row){.name = name, .module = module, .label = label};
    return row;
}

static bool is_on(const struct diff_row *row, int side)
{
    return row->ns[side] || row->calls[side];
}

static void absorb(struct diff_row *row, const struct diff_row *other)
{
    for (int side = BEFORE; side <= AFTER; side++) {
        row->ns[side] += other->ns[side];
        row->calls[side] += other->calls[side];
        row->per_call_ns[side] += other->per_call_ns[side];
        row->is_uncounted[side] |= other->is_uncounted[side];
        noise_add_evidence(&row->evidence[side], &other->evidence[side]);
        row->is_sum |= other->is_sum ||
                       (row->files[side] && other->files[side] && row->files[side] != other->files[side]);
        row->files[side] = row->files[side] ?: other->files[side];
        row->is_sum |= row->places[side] && other->places[side];
        row->places[side] = row->places[side] ?: other->places[side];
    }
    row->variance += other->variance;
    row->module = is_on(other, AFTER) ? other->module : row->module;
}

static int compare_names(const void *a, const void *b)
{
    const struct diff_row *left = a, *right = b;
    return strcmp(left->name, right->name) ?: strcmp(left->module, right->module);
}

/* Rows are matched by name and module, and then by name alone, in case a module has been renamed. */
static void match(struct rows *rows)
{
    memory_sort(rows->rows, rows->count, sizeof *rows->rows, compare_names);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        if (kept && compare_names(&rows->rows[kept - 1], &rows->rows[i]) == 0)
            absorb(&rows->rows[kept - 1], &rows->rows[i]);
        else
            rows->rows[kept++] = rows->rows[i];
    }
    rows->count = kept;
    kept = 0;
    for (size_t first = 0, end; first < rows->count; first = end) {
        struct diff_row *lonely[2] = {NULL, NULL};
        size_t lonely_count = 0;
        for (end = first; end < rows->count && strcmp(rows->rows[end].name, rows->rows[first].name) == 0;
             end++) {
            if (is_on(&rows->rows[end], BEFORE) != is_on(&rows->rows[end], AFTER)) {
                lonely[is_on(&rows->rows[end], AFTER)] = &rows->rows[end];
                lonely_count++;
            }
        }
        bool pairs = lonely_count == 2 && lonely[BEFORE] && lonely[AFTER];
        if (pairs)
            absorb(lonely[BEFORE], lonely[AFTER]);
        for (size_t i = first; i < end; i++)
            if (!pairs || &rows->rows[i] != lonely[AFTER])
                rows->rows[kept++] = rows->rows[i];
    }
    rows->count = kept;
}

static uint64_t distance(const uint64_t pair[2])
{
    return MAX(pair[BEFORE], pair[AFTER]) - MIN(pair[BEFORE], pair[AFTER]);
}

static void put_entry(struct diff_row *row, int side, const struct entry_row *entry)
{
    row->ns[side] = entry->total_ns;
    row->calls[side] = entry->calls;
    row->is_uncounted[side] = entry->entry.probe == PROBE_NONE;
    row->evidence[side] = noise_evidence_of(entry);
}

static void divide_by_calls(struct diff_row *row)
{
    row->size_ns = distance(row->ns);
    row->is_other_work = row->calls[BEFORE] != row->calls[AFTER];
    for (int side = BEFORE; side <= AFTER; side++)
        row->per_call_ns[side] = row->calls[side] ? row->ns[side] / row->calls[side] : 0;
}

static void judge_entry(struct diff_row *row, const struct rows *all)
{
    divide_by_calls(row);
    struct entry_verdict verdict = noise_judge_entry(row->ns, row->evidence, all->runs);
    row->is_noise = verdict.is_noise;
    row->per_call_is_noise = verdict.per_call_is_noise;
    row->cpu_is_noise = verdict.cpu_is_noise;
    memcpy(row->lost_share, verdict.lost_share, sizeof row->lost_share);
    row->speed_ratio = verdict.speed_ratio;
    row->is_unsampled = !all->runs[BEFORE].is_sampled || !all->runs[AFTER].is_sampled;
}

static void judge_gpu_work(struct diff_row *row, const struct rows *all)
{
    (void)all;
    divide_by_calls(row);
    double share = row->calls[BEFORE] > 1 && row->calls[AFTER] > 1 ? GPU_NOISE : GPU_NOISE_OF_ONE;
    row->is_noise = (double)row->size_ns <= share * (double)row->ns[BEFORE];
    row->per_call_is_noise = (double)distance(row->per_call_ns) <= share * (double)row->per_call_ns[BEFORE];
}

struct diff_row diff_of_entries(struct run_conditions run, const struct entry_row *before,
                                const struct entry_row *after)
{
    struct diff_row row = {
        .key = after->key, .name = after->entry.name, .module = after->module, .label = after->label};
    put_entry(&row, BEFORE, before);
    put_entry(&row, AFTER, after);
    judge_entry(&row, &(struct rows){.runs = {run, run}});
    return row;
}

static void judge_function(struct diff_row *row, const struct rows *all)
{
    row->size_ns = distance(row->ns);
    row->is_noise = noise_explains_function(row->ns, row->variance, row->evidence, all->runs);
}

/* Samples fall as a Poisson process does, so each adds the square of its weight to the variance. */
static void add_functions(struct rows *rows, int side, const struct diff_side *from)
{
    const struct profile *profile = from->profile;
    const struct frames *frames = &from->model->frames;
    AUTO_FREE double *variances = memory_zeroed(frames->function_count * sizeof *variances);
    AUTO_FREE const struct cell **heaviest = memory_zeroed(frames->function_count * sizeof *heaviest);
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        uint32_t function = frames_at(frames, leaf->frame)->function;
        variances[function] +=
            (double)leaf->times.cpu_ns * (double)leaf->times.cpu_ns / (double)MAX(leaf->cell->samples, 1);
        if (!heaviest[function] || leaf->cell->weight_ns > heaviest[function]->weight_ns)
            heaviest[function] = leaf->cell;
    }
    uint64_t calls = from->entry ? MAX(from->entry->calls, 1) : 1;
    for (const struct function_row *function = profile->functions;
         function < profile->functions + profile->function_count; function++) {
        if (function->self_ns < calls)
            continue;
        struct diff_row *row = add_row(rows, function->function.name, function->module,
                                       frames->functions[function->key].short_name);
        row->files[side] = function->function.file;
        row->ns[side] = function->self_ns / calls;
        row->variance = variances[function->key] / ((double)calls * (double)calls);
        /* The function met the CPU's speed that its main entry did. */
        const struct model_entry *entry = model_entry(from->model, heaviest[function->key]->key.entry);
        row->evidence[side].speeds = entry ? entry->speeds : (struct speeds){0};
    }
}

static int compare_changes(const void *a, const void *b)
{
    const struct diff_row *left = a, *right = b;
    return COMPARE(right->size_ns, left->size_ns) ?: compare_names(a, b);
}

static void finish(struct rows *rows, void (*judge)(struct diff_row *row, const struct rows *all))
{
    match(rows);
    for (struct diff_row *row = rows->rows; row < rows->rows + rows->count; row++) {
        row->key = table_hash(row->name, strlen(row->name), table_hash(row->module, strlen(row->module), 0));
        judge(row, rows);
    }
    memory_sort(rows->rows, rows->count, sizeof *rows->rows, compare_changes);
}

void diff_init(struct diff *diff, const struct diff_side sides[2])
{
    struct rows entries = {0}, functions = {0};
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct profile *profile = sides[side].profile;
        entries.runs[side] = functions.runs[side] = noise_conditions_of(profile);
        for (const struct entry_row *entry = profile->entries;
             entry < profile->entries + profile->entry_count; entry++) {
            if (sides[side].entry && sides[side].entry->key != entry->key)
                continue;
            struct diff_row *row = add_row(&entries, entry->entry.name, entry->module, entry->entry.name);
            const struct model_module *module = model_module(sides[side].model, entry->entry.module);
            row->files[side] = module ? module->path : NULL;
            put_entry(row, side, entry);
        }
        if (sides[BEFORE].model->settings->rate_hz && sides[AFTER].model->settings->rate_hz)
            add_functions(&functions, side, &sides[side]);
    }
    finish(&entries, judge_entry);
    finish(&functions, judge_function);
    bool is_other_work = false;
    for (size_t i = 0; i < entries.count && !sides[BEFORE].entry; i++)
        is_other_work |= entries.rows[i].is_other_work;
    for (size_t i = 0; i < functions.count; i++)
        functions.rows[i].is_other_work = is_other_work;
    *diff = (struct diff){entries.rows,
                          functions.rows,
                          entries.count,
                          functions.count,
                          {entries.runs[BEFORE], entries.runs[AFTER]}};
}

struct diff_row *diff_of_gpu(const struct gpu_list lists[2], size_t *count)
{
    struct rows rows = {0};
    for (int side = BEFORE; side <= AFTER; side++) {
        for (const struct gpu_row *work = lists[side].rows; work < lists[side].rows + lists[side].count;
             work++) {
            struct diff_row *row = add_row(&rows, work->sum.key.name, work->entry_name ?: "", work->label);
            row->ns[side] = work->sum.ns;
            row->calls[side] = work->sum.count;
        }
    }
    finish(&rows, judge_gpu_work);
    *count = rows.count;
    return rows.rows;
}

static void judge_bytes(struct diff_row *row, const struct rows *all)
{
    (void)all;
    row->size_ns = distance(row->ns) + distance(row->per_call_ns);
    row->is_other_work = true;
}

struct diff_row *diff_of_heap(const struct heap_profile heaps[2], size_t *count)
{
    struct rows rows = {0};
    for (int side = BEFORE; side <= AFTER; side++) {
        for (const struct heap_row *site = heaps[side].rows; site < heaps[side].rows + heaps[side].count;
             site++) {
            struct diff_row *row = add_row(&rows, site->function_name, site->module_name, site->label);
            row->ns[side] = site->counts.bytes;
            row->per_call_ns[side] = site->counts.live_bytes;
            row->calls[side] = site->counts.allocations;
        }
    }
    finish(&rows, judge_bytes);
    *count = rows.count;
    return rows.rows;
}

static void add_script_rows(struct rows *rows, int side, const struct script_profile *script, bool by_lines)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < script->leaf_count; i++)
        samples += script->leaves[i].times.total_ns ? script->leaves[i].cell->samples : 0;
    const struct script_row *first = by_lines ? script->lines : script->functions;
    for (const struct script_row *from = first;
         from < first + (by_lines ? script->line_count : script->function_count); from++) {
        struct diff_row *row = by_lines
                                   ? add_row(rows, from->has_text ? from->text : from->place,
                                             text_file_name(from->file), from->place)
                                   : add_row(rows, from->function_name, from->place, from->function_name);
        row->places[side] = by_lines ? from->place : NULL;
        row->ns[side] = from->times.total_ns;
        row->variance = (double)from->times.total_ns * (double)script->all.total_ns / (double)MAX(samples, 1);
    }
}

static int compare_labels(const void *a, const void *b)
{
    const struct diff_row *left = a, *right = b;
    return COMPARE(is_on(left, BEFORE) == is_on(left, AFTER), is_on(right, BEFORE) == is_on(right, AFTER)) ?: strcmp(left->label, right->label) ?: COMPARE(is_on(right, AFTER), is_on(left, AFTER));
}

/* A line that has been rewritten in place has another text. */
static void match_by_place(struct rows *rows)
{
    memory_sort(rows->rows, rows->count, sizeof *rows->rows, compare_labels);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        struct diff_row *last = kept ? &rows->rows[kept - 1] : NULL, *row = &rows->rows[i];
        if (last && !is_on(last, BEFORE) && !is_on(row, AFTER) && strcmp(last->label, row->label) == 0) {
            absorb(last, row);
        } else {
            row->label = row->places[AFTER] ?: row->label;
            rows->rows[kept++] = *row;
        }
    }
    rows->count = kept;
}

struct diff_row *diff_of_scripts(const struct profile *const profiles[2], bool by_lines, size_t *count)
{
    struct rows rows = {0};
    for (int side = BEFORE;
         side <= AFTER && profiles[BEFORE]->script.leaf_count && profiles[AFTER]->script.leaf_count; side++) {
        rows.runs[side] = noise_conditions_of(profiles[side]);
        add_script_rows(&rows, side, &profiles[side]->script, by_lines);
    }
    match(&rows);
    if (by_lines)
        match_by_place(&rows);
    finish(&rows, judge_function);
    *count = rows.count;
    return rows.rows;
}

void diff_done(struct diff *diff)
{
    free(diff->entries);
    free(diff->functions);
    *diff = (struct diff){0};
}
