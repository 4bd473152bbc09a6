#include "profile/ranks/row_spreads.h"

#include "profile/model/model.h"

static void add_to_entries(struct profile *profile, const struct model *model)
{
    AUTO_FREE struct spread *spreads = spreads_of_entries(&profile->ranks, model);
    for (size_t i = 0; i < profile->entry_count; i++)
        profile->entries[i].spread = spreads[i];
}

static void add_to_functions(struct profile *profile, const struct model *model)
{
    const struct period *period = profile->ranks.period;
    CLEANUP(cell_rows_done) struct cell_rows rows;
    cell_rows_init(&rows, period->cell_count, profile->function_count);
    AUTO_FREE uint32_t *list_of_function =
        memory_zeroed(model->stacks.functions.count * sizeof *list_of_function);
    for (uint32_t i = 0; i < profile->function_count; i++)
        list_of_function[profile->functions[i].key] = cell_rows_add_single(&rows, i);
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++)
        rows.list_of_cell[leaf->cell - period->cells] =
            list_of_function[frames_at(&model->frames, leaf->frame)->function];
    AUTO_FREE struct spread *spreads = spreads_of_cells(&profile->ranks, &rows, MEASURE_SAMPLED);
    for (size_t i = 0; i < profile->function_count; i++)
        profile->functions[i].spread = spreads[i];
}

static void add_to_script(struct script_profile *script, const struct ranks *ranks,
                          const struct frames *frames)
{
    CLEANUP(cell_rows_done) struct cell_rows rows;
    cell_rows_init(&rows, ranks->period->cell_count, script->line_count);
    AUTO_FREE uint32_t *row_of_place = memory_zeroed(frames->places.count * sizeof *row_of_place);
    AUTO_FREE uint32_t *list_of_frame = memory_zeroed(frames->frames.count * sizeof *list_of_frame);
    for (uint32_t i = 0; i < script->line_count; i++)
        row_of_place[script->lines[i].key] = i + 1;
    for (const struct script_leaf *leaf = script->leaves; leaf < script->leaves + script->leaf_count;
         leaf++) {
        uint32_t *list = &list_of_frame[leaf->script_frame];
        if (!*list) {
            *list = (uint32_t)rows.list_size;
            for (uint32_t id = leaf->script_frame; id != NONE; id = frames_at(frames, id)->caller) {
                const struct frame *frame = frames_at(frames, id);
                if (frame->place != NONE && frame->flags & FIRST_OF_PLACE && row_of_place[frame->place])
                    cell_rows_add(&rows, row_of_place[frame->place] - 1);
            }
            cell_rows_add(&rows, TABLE_NONE);
        }
        rows.list_of_cell[leaf->cell - ranks->period->cells] = leaf->times.total_ns ? *list : 0;
    }
    AUTO_FREE struct spread *spreads = spreads_of_cells(ranks, &rows, MEASURE_WALL);
    for (size_t i = 0; i < script->line_count; i++)
        script->lines[i].spread = spreads[i];
}

void profile_add_spreads(struct profile *profile, const struct model *model)
{
    add_to_entries(profile, model);
    add_to_functions(profile, model);
    add_to_script(&profile->script, &profile->ranks, &model->frames);
}
