#include "profile/query/calls.h"

#include "base/memory.h"
#include "profile/model/expand.h"

#include <assert.h>

const char *profile_module_label_of(struct model *model, uint32_t function)
{
    uint32_t row = model->frames.functions[function].module_row;
    const struct model_module *module = row == NONE ? NULL : table_row(&model->modules, row);
    return module ? model_label_with_build(model, module->id, module->name) : "";
}

struct call_site {
    uint32_t other, place; /* These are the key. */
    uint64_t ns;
};

static struct call_row *list_calls(const struct profile *profile, struct model *model, uint32_t function,
                                   bool inwards, size_t *count)
{
    const struct frames *frames = &model->frames;
    CLEANUP(table_done) struct table sites;
    table_init(&sites, offsetof(struct call_site, ns), sizeof(struct call_site));
    for (uint32_t id = 0; id < profile->frame_count; id++) {
        const struct frame *callee = frames_at(frames, id);
        if (callee->caller == NONE || !(callee->flags & FIRST_OF_CALL))
            continue;
        const struct frame *caller = frames_at(frames, callee->caller);
        if ((inwards ? callee : caller)->function == function && times_sum(profile->frame_totals[id]))
            ((struct call_site *)table_intern_row(
                 &sites, (uint32_t[]){(inwards ? caller : callee)->function, caller->place}))
                ->ns += times_sum(profile->frame_totals[id]);
    }

    struct call_row *rows = NULL;
    AUTO_FREE struct {
        size_t row; /* It is the row's index + 1, or 0. */
        uint64_t largest_ns;
    } *known = memory_zeroed(frames->function_count * sizeof *known);
    *count = 0;
    for (size_t i = 0; i < sites.count; i++) {
        const struct call_site *site = table_row(&sites, i);
        if (!known[site->other].row) {
            *APPEND(rows, *count) = (struct call_row){site->other, frames->functions[site->other].label,
                                                      profile_module_label_of(model, site->other), "", 0};
            known[site->other].row = *count;
        }
        assert(rows);
        struct call_row *row = &rows[known[site->other].row - 1];
        row->ns += site->ns;
        if (site->ns > known[site->other].largest_ns)
            row->place = frames_place_label(model, site->place);
        known[site->other].largest_ns = MAX(known[site->other].largest_ns, site->ns);
    }
    return rows;
}

struct call_row *profile_callers(const struct profile *profile, struct model *model, uint32_t function,
                                 size_t *count)
{
    return list_calls(profile, model, function, true, count);
}

struct call_row *profile_callees(const struct profile *profile, struct model *model, uint32_t function,
                                 size_t *count)
{
    return list_calls(profile, model, function, false, count);
}

struct path_times *profile_path_times(const struct profile *profile, const struct model *model)
{
    const struct frames *frames = &model->frames;
    struct path_times *times = memory_zeroed(frames->paths.count * sizeof *times);
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++)
        times[frames_at(frames, leaf->frame)->path].self_ns += times_sum(leaf->times);
    for (uint32_t id = (uint32_t)frames->paths.count; id-- > 0;) {
        times[id].total_ns += times[id].self_ns;
        if (frames_path(frames, id)->caller != NONE)
            times[frames_path(frames, id)->caller].total_ns += times[id].total_ns;
    }
    return times;
}
