#include "profile/query/code.h"

#include "base/memory.h"
#include "profile/model/expand.h"
#include "profile/query/stacks.h"

#include <stdlib.h>

struct function_sums {
    struct times self, total;
    /* These have the most of its own time and of all its time. Each is a line's id + 1, or 0. */
    uint32_t hottest_line, costliest_line;
    uint32_t main_site;   /* It is the row of its costliest call site + 1, or 0. */
    uint64_t unplaced_ns; /* No line of the user's led to this part of its time. */
};

/* At this site, a line of the user's leads into a function that is not theirs. */
struct users_site {
    uint32_t function, place; /* These are the key. */
    uint64_t ns;
    bool has_later_build;
};

static void sum_leaves(struct profile *profile, const struct frames *frames, struct function_sums *functions)
{
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        const struct frame *frame = frames_at(frames, leaf->frame);
        uint64_t weight = times_sum(leaf->times);
        profile->selected_ns += weight;
        times_add(&profile->frame_totals[leaf->frame], leaf->times);
        times_add(&functions[frame->function].self, leaf->times);
        profile->line_sums[frame->line].self_ns += leaf->times.cpu_ns;
        kernel_time_add(&profile->line_sums[frame->line].self_kernel, leaf->times.kernel);
    }
}

static void sum_callers(struct profile *profile, const struct frames *frames, struct function_sums *functions)
{
    for (uint32_t id = (uint32_t)profile->frame_count; id-- > 0;) {
        struct times total = profile->frame_totals[id];
        if (!times_sum(total))
            continue;
        const struct frame *frame = frames_at(frames, id);
        if (frame->caller != NONE)
            times_add(&profile->frame_totals[frame->caller], total);
        if (frame->flags & FIRST_OF_FUNCTION)
            times_add(&functions[frame->function].total, total);
        if (frame->flags & FIRST_OF_LINE) {
            times_add(&profile->line_sums[frame->line].total, total);
            profile->line_sums[frame->line].place = frame->place;
        }
    }
}

/* A worker has no caller to show, and a replaced build may have been rebuilt just to get lines. */
static bool is_unplaced(const struct profile *profile, const struct leaf *leaf, const struct frame *frame)
{
    return frame->charged == NONE && !(leaf->cell->key.flags & SAMPLE_WORKER) &&
           (frame->watched == NONE || !profile->modules[frame->watched].has_later_build);
}

static void find_main_sites(const struct profile *profile, const struct model *model,
                            struct function_sums *functions, struct table *sites)
{
    const struct frames *frames = &model->frames;
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        const struct frame *frame = frames_at(frames, leaf->frame);
        if (is_unplaced(profile, leaf, frame))
            functions[frame->function].unplaced_ns += times_sum(leaf->times);
        if (frame->charged == NONE || frame->charged == frame->place)
            continue;
        uint32_t id = table_intern(sites, (uint32_t[]){frame->function, frame->charged});
        uint32_t *main_site = &functions[frame->function].main_site;
        struct users_site *site = table_row(sites, id);
        if (!site->ns)
            site->has_later_build =
                profile->modules[table_find(&model->modules, &frames_place(frames, site->place)->module)]
                    .has_later_build;
        site->ns += times_sum(leaf->times);
        const struct users_site *best = *main_site ? table_row(sites, *main_site - 1) : NULL;
        if (!best ||
            (COMPARE(best->has_later_build, site->has_later_build) ?: COMPARE(site->ns, best->ns)) > 0)
            *main_site = id + 1;
    }
}

/* Of two lines with the same time, the first in the file stays. */
static void keep_if_greater(const struct profile *profile, const struct model *model, uint32_t *kept,
                            uint32_t id, bool by_total)
{
    const struct line_sums *line = &profile->line_sums[id],
                           *best = *kept ? &profile->line_sums[*kept - 1] : NULL;
    if (!best || ((by_total ? COMPARE(times_sum(line->total), times_sum(best->total))
                            : COMPARE(line->self_ns, best->self_ns))
                      ?: COMPARE(frames_place(&model->frames, best->place)->number,
                                 frames_place(&model->frames, line->place)->number)) > 0)
        *kept = id + 1;
}

static void find_hottest_lines(const struct profile *profile, const struct model *model,
                               struct function_sums *functions)
{
    for (uint32_t id = 0; id < profile->line_sum_count; id++) {
        if (!times_sum(profile->line_sums[id].total) || profile->line_sums[id].place == NONE)
            continue;
        struct function_sums *function = &functions[query_line(model, id)->function];
        /* A row shows the function's own time, so its line is the one with most of that. A function that
         * hardly runs itself gets the line that it calls most from. */
        bool hardly_runs = function->self.cpu_ns < times_sum(function->total) / 50;
        keep_if_greater(profile, model, &function->hottest_line, id, hardly_runs);
        keep_if_greater(profile, model, &function->costliest_line, id, true);
    }
}

/* Rows are large, so their order is settled before they are made. */
struct rank {
    uint64_t self_ns, total_ns;
    uint32_t function;
};

static int compare_ranks(const void *a, const void *b)
{
    const struct rank *left = a, *right = b;
    return COMPARE(right->self_ns, left->self_ns) ?: COMPARE(right->total_ns, left->total_ns) ?: COMPARE(left->function, right->function);
}

static struct function_row row_for(struct profile *profile, struct model *model, uint32_t id,
                                   const struct function_sums *sums, const char *const *module_labels,
                                   const struct table *sites)
{
    const struct function_facts *facts = &model->frames.functions[id];
    struct module_row *module = facts->module_row == NONE ? NULL : &profile->modules[facts->module_row];
    uint32_t place = sums->hottest_line ? profile->line_sums[sums->hottest_line - 1].place : NONE;
    const struct users_site *site = sums->main_site ? table_row(sites, sums->main_site - 1) : NULL;
    enum owner owner = place == NONE ? OWNER_LIBRARY : frames_place(&model->frames, place)->owner;
    if (site && (frames_place(&model->frames, site->place)->owner <= owner ||
                 sums->unplaced_ns > times_sum(sums->self) / 2))
        site = NULL;
    /* A wrapper's line may lie past the end of the user's file. */
    uint32_t shown_place = site ? site->place : owner == OWNER_WRAPPER ? NONE : place;
    const char *module_label = module ? module_labels[facts->module_row] : "";
    if (facts->sharers && profile->is_folded) {
        AUTO_FREE char *label = text_format("%s and %u more", module_label, facts->sharers);
        module_label = string_pool_add(&model->strings, label);
    }
    if (module)
        module->self_ns += sums->self.cpu_ns;
    return (struct function_row){
        .key = id,
        .function = *query_function(model, id),
        .label = facts->label,
        .module = module ? module->module.name : "",
        .module_label = module_label,
        .build = module ? module->module.build : 1,
        .self_ns = sums->self.cpu_ns,
        .total_ns = sums->total.cpu_ns,
        .wait_ns = sums->total.wait_ns,
        .self_kernel = sums->self.kernel,
        .total_kernel = sums->total.kernel,
        .cost_ns = times_sum(sums->self),
        .hottest = site ? frames_via_label(model, shown_place) : frames_place_label(model, shown_place),
        .shown_place = shown_place,
        .has_later_build = (site && site->has_later_build) ||
                           (module && module->has_later_build && !(facts->sharers && profile->is_folded)),
        .hottest_place = place,
        .costliest_place = sums->costliest_line ? profile->line_sums[sums->costliest_line - 1].place : NONE,
    };
}

static void list_functions(struct profile *profile, struct model *model, struct function_sums *functions)
{
    CLEANUP(table_done) struct table sites;
    table_init(&sites, offsetof(struct users_site, ns), sizeof(struct users_site));
    find_main_sites(profile, model, functions, &sites);
    AUTO_FREE const char **module_labels = memory_zeroed(profile->module_count * sizeof *module_labels);
    for (size_t i = 0; i < profile->module_count; i++)
        module_labels[i] =
            model_label_with_build(model, profile->modules[i].module.id, profile->modules[i].module.name);
    AUTO_FREE struct rank *ranks = memory_resize(NULL, model->frames.function_count * sizeof *ranks);
    for (uint32_t id = 0; id < model->frames.function_count; id++)
        if (times_sum(functions[id].total))
            ranks[profile->function_count++] =
                (struct rank){functions[id].self.cpu_ns, times_sum(functions[id].total), id};
    memory_sort(ranks, profile->function_count, sizeof *ranks, compare_ranks);
    profile->functions = memory_resize(NULL, profile->function_count * sizeof *profile->functions);
    for (size_t i = 0; i < profile->function_count; i++)
        profile->functions[i] =
            row_for(profile, model, ranks[i].function, &functions[ranks[i].function], module_labels, &sites);
}

void profile_sum_code(struct profile *profile, struct model *model)
{
    const struct frames *frames = &model->frames;
    profile->frame_count = frames->frames.count;
    profile->frame_totals = memory_zeroed(profile->frame_count * sizeof *profile->frame_totals);
    profile->line_sum_count = model->stacks.lines.count;
    profile->line_sums = memory_zeroed(profile->line_sum_count * sizeof *profile->line_sums);
    AUTO_FREE struct function_sums *functions =
        memory_zeroed(model->stacks.functions.count * sizeof *functions);
    sum_leaves(profile, frames, functions);
    sum_callers(profile, frames, functions);
    find_hottest_lines(profile, model, functions);
    list_functions(profile, model, functions);
}
