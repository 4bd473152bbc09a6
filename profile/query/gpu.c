#include "profile/query/gpu.h"

#include "base/memory.h"
#include "profile/model/model.h"
#include "symbols/demangle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *gpu_memory_name(enum gpu_memory memory)
{
    return memory == GPU_MEMORY_PAGEABLE ? "pageable" : memory == GPU_MEMORY_PINNED ? "pinned" : "device";
}

static const char *pooled(struct model *model, char *text)
{
    AUTO_FREE char *owned = text;
    return string_pool_add(&model->strings, owned);
}

static struct short_text word_size(const uint32_t size[3])
{
    struct short_text result;
    snprintf(result.text, sizeof result.text,
             size[2] > 1   ? "%ux%ux%u"
             : size[1] > 1 ? "%ux%u"
                           : "%u",
             size[0], size[1], size[2]);
    return result;
}

static struct gpu_entry_row row_for_entry(struct model *model, uint32_t id)
{
    uint32_t number = table_find(&model->entries, &id);
    if (number == TABLE_NONE)
        return (struct gpu_entry_row){
            .key = id, .entry_name = id ? "(unknown)" : NULL, .label = id ? "(unknown)" : "(outside calls)"};
    const struct model_entry *entry = table_row(&model->entries, number);
    const struct model_module *module = model_module(model, entry->module);
    return (struct gpu_entry_row){.key = id,
                                  .entry_name = entry->name,
                                  .label = model_label_with_build(model, entry->module, entry->name),
                                  .build = module ? module->build : 1,
                                  .wall_ns = (uint64_t)MAX(entry->totals.total_ns, 0)};
}

static void add_to_entry(struct gpu_entry_row *row, const struct gpu_sum *sum)
{
    uint64_t *times[SUM_KINDS][2] = {[SUM_KERNEL] = {&row->kernel_ns},
                                     [SUM_COPY] = {&row->copy_ns},
                                     [SUM_API] = {&row->api_ns, &row->first_api_ns},
                                     [SUM_BUSY] = {&row->busy_ns, &row->first_busy_ns},
                                     [SUM_CALL] = {NULL, &row->first_wall_ns}};
    for (int first = 0; first <= sum->key.in_first_call; first++)
        if (times[sum->key.kind][first])
            *times[sum->key.kind][first] += sum->ns;
    row->launches += sum->key.kind == SUM_KERNEL ? sum->count : 0;
    row->contexts += sum->key.kind == SUM_CONTEXT ? sum->count : 0;
    row->first_calls += sum->key.kind == SUM_CALL ? sum->count : 0;
    row->errors += sum->errors;
    row->outlived_ns += sum->outlived_ns;
    if (sum->key.kind == SUM_MEMORY && sum->key.memory == GPU_MEMORY_OTHER) {
        row->allocations += sum->count;
        row->allocated_bytes += sum->bytes;
        row->live_bytes += sum->live_bytes;
        row->later_live_count += sum->key.in_first_call ? 0 : sum->live_count;
        row->later_live_bytes += sum->key.in_first_call ? 0 : sum->live_bytes;
    }
}

static void finish_entry(struct model *model, struct gpu_entry_row *row)
{
    uint32_t number = table_find(&model->entries, &(uint32_t){(uint32_t)row->key});
    uint64_t calls =
        number == TABLE_NONE
            ? 0
            : (uint64_t)MAX(((const struct model_entry *)table_row(&model->entries, number))->totals.calls,
                            0);
    uint64_t later_calls = calls - MIN(calls, row->first_calls),
             later_ns = clock_between(row->first_wall_ns, row->wall_ns);
    bool has_later = later_calls && row->first_wall_ns && later_ns;
    row->later_wall_ns = has_later ? later_ns / later_calls : 0;
    /* The first call holds CUDA's start, which would swamp the rest. */
    double busy = (double)(has_later ? clock_between(row->first_busy_ns, row->busy_ns) : row->busy_ns);
    double wall = (double)(has_later ? later_ns : row->wall_ns);
    row->busy_share = wall > 0 ? pooled(model, text_format("%.0f%%", 100 * busy / wall)) : "";
    row->memory = row->allocations || row->live_bytes
                      ? pooled(model, text_format("%s of %s", text_of_bytes(row->live_bytes).text,
                                                  text_of_bytes(row->allocated_bytes).text))
                      : "";
}

static void add_to_row(struct gpu_row *row, const struct gpu_sum *sum)
{
    struct gpu_sum *all = &row->sum;
    all->geometry_varies |= sum->geometry_varies ||
                            (all->count && memcmp(&all->geometry, &sum->geometry, sizeof sum->geometry) != 0);
    all->geometry = sum->max_ns >= all->max_ns ? sum->geometry : all->geometry;
    all->count += sum->count;
    all->errors += sum->errors;
    all->ns += sum->ns;
    all->max_ns = MAX(all->max_ns, sum->max_ns);
    all->bytes += sum->bytes;
    all->outlived_ns += sum->outlived_ns;
    row->first_call_ns += sum->key.in_first_call ? sum->ns : 0;
}

static void finish_row(struct model *model, struct gpu_row *row)
{
    const struct gpu_sum *sum = &row->sum;
    const struct gpu_geometry *geometry = &sum->geometry;
    struct gpu_entry_row entry = row_for_entry(model, sum->key.entry);
    row->entry_name = entry.entry_name;
    row->entry_label = entry.label;
    row->build = entry.build;
    row->mean_ns = sum->ns / sum->count;
    row->label = pooled(model, demangle_shorten(sum->key.name));
    row->detail = "";
    if (sum->key.kind == SUM_KERNEL)
        row->detail = pooled(model, text_format("<<<%s, %s>>>%s", word_size(geometry->grid).text,
                                                word_size(geometry->block).text,
                                                sum->geometry_varies ? " varies" : ""));
    else if (sum->key.kind == SUM_COPY)
        row->detail = pooled(model, text_format("%s, %.3g GB/s, %s", text_of_bytes(sum->bytes).text,
                                                sum->ns ? (double)sum->bytes / (double)sum->ns : 0,
                                                gpu_memory_name(sum->key.memory)));
    else if (sum->key.kind == SUM_DEVICE)
        row->detail = pooled(model, text_format("%u multiprocessors, %s", (unsigned)sum->count,
                                                text_of_bytes(sum->bytes).text));
}

static int compare_rows(const void *a, const void *b)
{
    const struct gpu_row *left = a, *right = b;
    return COMPARE(right->sum.ns, left->sum.ns) ?: COMPARE(left->key, right->key);
}

static int compare_entries(const void *a, const void *b)
{
    const struct gpu_entry_row *left = a, *right = b;
    return COMPARE(right->busy_ns + right->api_ns, left->busy_ns + left->api_ns)
               ?: COMPARE(left->key, right->key);
}

static void list_rows(struct gpu_profile *profile, struct model *model, const struct period *period,
                      uint32_t entry)
{
    CLEANUP(table_done) struct table places;
    table_init(&places, sizeof(struct gpu_sum_key), sizeof(struct gpu_sum_key) + sizeof(size_t));
    for (size_t i = 0; i < period->gpu_sum_count; i++) {
        const struct gpu_sum *sum = &period->gpu_sums[i];
        struct gpu_sum_key key = sum->key;
        key.in_first_call = false;
        if (!sum->count || (entry && key.entry != entry && key.kind != SUM_DEVICE))
            continue;
        struct gpu_list *list = &profile->lists[key.kind];
        size_t *place = (size_t *)((struct gpu_sum_key *)table_intern_row(&places, &key) + 1);
        if (!*place) {
            *APPEND(list->rows, list->count) = (struct gpu_row){.key = i, .sum.key = key};
            *place = list->count;
        }
        add_to_row(&list->rows[*place - 1], sum);
    }
    for (struct gpu_list *list = profile->lists; list < profile->lists + SUM_KINDS; list++) {
        for (size_t i = 0; i < list->count; i++)
            finish_row(model, &list->rows[i]);
        memory_sort(list->rows, list->count, sizeof *list->rows, compare_rows);
    }
}

void gpu_profile_init(struct gpu_profile *profile, struct model *model, const struct period *period,
                      uint32_t entry)
{
    *profile = (struct gpu_profile){0};
    list_rows(profile, model, period, entry);
    CLEANUP(table_done) struct table entries;
    table_init(&entries, sizeof(uint64_t), sizeof(struct gpu_entry_row));
    for (const struct gpu_sum *sum = period->gpu_sums; sum < period->gpu_sums + period->gpu_sum_count;
         sum++) {
        struct gpu_entry_row *row = table_intern_row(&entries, &(uint64_t){sum->key.entry});
        if (!row->label)
            *row = row_for_entry(model, sum->key.entry);
        add_to_entry(row, sum);
    }
    for (size_t i = 0; i < entries.count; i++) {
        struct gpu_entry_row *row = table_row(&entries, i);
        finish_entry(model, row);
        if ((!entry || row->key == entry) &&
            (row->busy_ns || row->api_ns || row->launches || row->errors || *row->memory))
            *APPEND(profile->entries, profile->entry_count) = *row;
    }
    memory_sort(profile->entries, profile->entry_count, sizeof *profile->entries, compare_entries);
}

void gpu_profile_done(struct gpu_profile *profile)
{
    free(profile->entries);
    for (int kind = 0; kind < SUM_KINDS; kind++)
        free(profile->lists[kind].rows);
    *profile = (struct gpu_profile){0};
}
