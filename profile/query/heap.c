#include "profile/query/heap.h"

#include "base/memory.h"
#include "profile/model/sites.h"
#include "profile/query/spots.h"

#include <stdlib.h>
#include <string.h>

const struct heap_verdict_words heap_verdict_words[] = {
    {"freed", ""},
    {"in-use", "in use"},
    {"handed-over", NULL /* The host has the word for this. */},
    {"cache", "kept"},
    {"settled", "stopped growing"},
    {"live-at-unload", "live at unload"},
    {"lost-on-error", "LOST ON ERROR"},
    {"grows", "GROWS"},
};

struct site_key {
    const char *allocator;
    uint32_t line, entry;
    uint32_t resource, calls_runtime;
};

struct grouped {
    struct site_key key;
    struct heap_row row;
    int32_t last_process;
    uint64_t processes, live_in_process;
};

static struct site_key find_site(struct model *model, const struct heap_sum *sum)
{
    struct site site = site_of_stack(model, sum->stack);
    return (struct site_key){site.called, site.line, sum->entry, sum->resource, site.calls_runtime};
}

static struct heap_row describe(struct model *model, struct site_key key)
{
    struct spot_row spot = spot_of_line(model, key.line);
    const struct model_module *module = model_module(model, spot.module);
    const struct model_entry *entry = model_entry(model, key.entry);
    return (struct heap_row){.key = table_hash(&key, sizeof key, 0),
                             .entry = key.entry,
                             .function = spot.function,
                             .module = spot.module,
                             .function_name = spot.function_name,
                             .label = spot.label,
                             .module_name = spot.module_name,
                             .allocator = key.allocator,
                             .calls_runtime = key.calls_runtime,
                             .entry_name = entry ? entry->name : NULL,
                             .entry_label = entry ? model_label_with_build(model, entry->module, entry->name)
                                                  : "(outside calls)",
                             .file = spot.file,
                             .line = spot.line,
                             .build = module ? module->build : 1,
                             .place = spot.place,
                             .text = spot.text};
}

static void add_sum(struct grouped *group, const struct heap_sum *sum)
{
    struct heap_counts *all = &group->row.counts;
    const struct heap_counts *more = &sum->counts;
    if (sum->process != group->last_process) {
        group->last_process = sum->process;
        group->processes++;
        group->live_in_process = 0;
    }
    group->live_in_process += more->live_bytes;
    all->allocations += more->allocations;
    all->bytes += more->bytes;
    all->live_allocations += more->live_allocations;
    all->live_bytes += more->live_bytes;
    all->peak_bytes = MAX(all->peak_bytes, MAX(more->peak_bytes, group->live_in_process));
    all->leaked_bytes += more->leaked_bytes;
    all->growth_bytes += more->growth_bytes;
    all->leaked_allocations += more->leaked_allocations;
    all->leaking_calls += more->leaking_calls;
    all->calls += more->calls;
    group->row.resource = sum->resource;
    group->row.unreleased += sum->resource == RESOURCE_MEMORY ? 0 : more->live_allocations;
    group->row.verdict = MAX(group->row.verdict, sum->verdict);
}

static int compare_processes(const void *a, const void *b)
{
    const struct heap_sum *left = *(const struct heap_sum *const *)a,
                          *right = *(const struct heap_sum *const *)b;
    return COMPARE(left->process, right->process) ?: COMPARE(left, right);
}

static int compare_rows(const void *a, const void *b)
{
    const struct heap_row *left = a, *right = b;
    return COMPARE(right->verdict > HEAP_UNLOADED, left->verdict > HEAP_UNLOADED) ?: COMPARE(right->counts.leaked_bytes, left->counts.leaked_bytes) ?: COMPARE(right->counts.bytes, left->counts.bytes)
           ?: COMPARE(left->entry, right->entry) ?: strcmp(left->place, right->place) ?: strcmp(left->allocator, right->allocator);
}

void heap_profile_init(struct heap_profile *profile, struct model *model, const struct period *period,
                       uint32_t entry)
{
    *profile = (struct heap_profile){0};
    AUTO_FREE const struct heap_sum **sums = NULL;
    size_t count = 0;
    for (size_t i = 0; i < period->heap_sum_count; i++)
        if (period->heap_sums[i].counts.allocations && (!entry || period->heap_sums[i].entry == entry))
            *APPEND(sums, count) = &period->heap_sums[i];
    memory_sort(sums, count, sizeof(const struct heap_sum *), compare_processes);
    CLEANUP(table_done) struct table groups;
    table_init(&groups, sizeof(struct site_key), sizeof(struct grouped));
    for (size_t i = 0; i < count; i++) {
        struct site_key key = find_site(model, sums[i]);
        struct grouped *group = table_intern_row(&groups, &key);
        if (!group->row.place)
            group->row = describe(model, key);
        add_sum(group, sums[i]);
    }
    for (size_t i = 0; i < groups.count; i++) {
        struct grouped *group = table_row(&groups, i);
        group->row.counts.growth_bytes /= MAX(group->processes, 1);
        group->row.verdict_text = heap_verdict_words[group->row.verdict].text ?: (model->host ? model->host->array_owner : NULL) ?: hosts_array_owner();
        *APPEND(profile->rows, profile->count) = group->row;
    }
    memory_sort(profile->rows, profile->count, sizeof *profile->rows, compare_rows);
}

void heap_profile_done(struct heap_profile *profile)
{
    free(profile->rows);
    *profile = (struct heap_profile){0};
}
