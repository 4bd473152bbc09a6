#include "profile/query/heap.h"

#include "base/memory.h"
#include "profile/model/expand.h"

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
};

struct grouped {
    struct site_key key;
    struct heap_row row;
    int32_t last_process;
    uint64_t processes, live_in_process;
};

static const struct function *function_at(const struct model *model, const struct frame *frame)
{
    return table_row(&model->stacks.functions, frame->function);
}

/* Gives the name without its scope's template arguments or its parameters. */
static const char *name_allocator(struct model *model, const struct frame *frame)
{
    const char *name = model->frames.functions[frame->function].short_name;
    name += text_starts_with(name, "__libc_") ? strlen("__libc_") : 0;
    AUTO_FREE char *bare = text_format("%.*s", (int)strcspn(name, "("), name);
    return string_pool_add(&model->strings, bare);
}

/* The site is the innermost frame in the user's own source, or else in a watched module. The allocator is
 * what that module called. */
static struct site_key find_site(struct model *model, const struct heap_sum *sum)
{
    const struct frames *frames = &model->frames;
    uint32_t id = frames_of_stack(model, sum->stack);
    const struct frame *called = frames_at(frames, id), *site = NULL;
    for (; id != NONE; id = frames_at(frames, id)->caller) {
        const struct frame *frame = frames_at(frames, id);
        const struct model_module *module = model_module(model, function_at(model, frame)->module);
        bool is_users = frame->place != NONE && place_is_of_interest(frames_place(frames, frame->place));
        if (!site && !is_users && (!module || !(module->watched || module->is_own)))
            called = frame;
        else if (!site || is_users)
            site = frame;
        if (is_users)
            break;
    }
    return (struct site_key){name_allocator(model, called), (site ?: called)->line, sum->entry};
}

static struct heap_row describe(struct model *model, struct site_key key)
{
    const struct line *line = table_row(&model->stacks.lines, key.line);
    const struct function *function = table_row(&model->stacks.functions, line->function);
    const struct model_module *module = model_module(model, function->module);
    const struct model_entry *entry = model_entry(model, key.entry);
    const char *label = model->frames.functions[line->function].short_name;
    AUTO_FREE char *place =
        line->file ? text_format("%s:%u", text_file_name(line->file), line->number) : text_copy(label);
    return (struct heap_row){
        .key = table_hash(&key, sizeof key, 0),
        .entry = key.entry,
        .function = line->function,
        .module = function->module,
        .function_name = function->name,
        .label = label,
        .module_name = module ? module->name : "",
        .allocator = key.allocator,
        .entry_name = entry ? entry->name : NULL,
        .entry_label = entry ? model_label_with_build(model, entry->module, entry->name) : "(outside calls)",
        .file = line->file,
        .line = line->number,
        .build = module ? module->build : 1,
        .place = string_pool_add(&model->strings, place),
        .text = line->file && module
                    ? source_file_line(model_source(model, module->id, line->file), line->number)
                    : ""};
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
    return COMPARE(right->counts.leaked_bytes, left->counts.leaked_bytes) ?: COMPARE(right->counts.bytes, left->counts.bytes)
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
        group->row.verdict_text = heap_verdict_words[group->row.verdict].text ?: hosts_array_owner();
        *APPEND(profile->rows, profile->count) = group->row;
    }
    memory_sort(profile->rows, profile->count, sizeof *profile->rows, compare_rows);
}

void heap_profile_done(struct heap_profile *profile)
{
    free(profile->rows);
    *profile = (struct heap_profile){0};
}
