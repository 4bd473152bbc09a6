#include "profile/query/lines.h"

#include "base/memory.h"
#include "profile/model/expand.h"
#include "profile/model/sharing.h"
#include "profile/query/stacks.h"

#include <assert.h>
#include <stdlib.h>

static struct line_row row_for_place(struct model *model, uint32_t place, uint32_t function)
{
    const struct place *known = frames_place(&model->frames, place);
    return (struct line_row){.key = place,
                             .function = function,
                             .place_id = place,
                             .file = known->file,
                             .function_name = model->frames.functions[function].label,
                             .number = known->number,
                             .place = frames_place_label(model, place)};
}

static int compare_lines(const void *a, const void *b)
{
    const struct line_row *left = a, *right = b;
    int order = COMPARE(left->function, right->function) ?: COMPARE(right->self_ns, left->self_ns);
    order = order ?: COMPARE(right->total_ns + right->wait_ns, left->total_ns + left->wait_ns);
    return order ?: COMPARE(left->number, right->number) ?: COMPARE(left->key, right->key);
}

void profile_add_lines(struct profile *profile, struct model *model)
{
    for (uint32_t id = 0; id < profile->line_sum_count; id++) {
        const struct line_sums *sums = &profile->line_sums[id];
        if (!times_sum(sums->total) || sums->place == NONE)
            continue;
        struct line_row *row = APPEND(profile->lines, profile->line_count);
        *row = row_for_place(model, sums->place, query_line(model, id)->function);
        row->key = id;
        row->file = query_line(model, id)->file;
        row->self_ns = sums->self_ns;
        row->total_ns = sums->total.cpu_ns;
        row->wait_ns = sums->total.wait_ns;
        row->self_kernel = sums->self_kernel;
        row->total_kernel = sums->total.kernel;
    }
    memory_sort(profile->lines, profile->line_count, sizeof *profile->lines, compare_lines);

    AUTO_FREE struct function_row **rows = memory_zeroed(model->frames.function_count * sizeof *rows);
    for (size_t i = 0; i < profile->function_count; i++)
        rows[profile->functions[i].key] = &profile->functions[i];
    for (size_t i = profile->line_count; i-- > 0;) {
        rows[profile->lines[i].function]->lines = &profile->lines[i];
        rows[profile->lines[i].function]->line_count++;
    }
}

struct charge {
    uint64_t all_ns, self_ns, wait_ns;
    struct kernel_time kernel;
    uint32_t place, function;
};

static int compare_charges(const void *a, const void *b)
{
    const struct charge *left = a, *right = b;
    return COMPARE(right->all_ns, left->all_ns) ?: COMPARE(left->function, right->function) ?: COMPARE(left->place, right->place);
}

void profile_add_hot_lines(struct profile *profile, struct model *model)
{
    if (profile->hot_lines)
        return;
    size_t place_count = model->frames.places.count, count = 0;
    AUTO_FREE struct charge *charges = memory_zeroed(place_count * sizeof *charges);
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        const struct frame *frame = frames_at(&model->frames, leaf->frame);
        if (frame->charged == NONE)
            continue;
        struct charge *charge = &charges[frame->charged];
        charge->place = frame->charged;
        charge->all_ns += times_sum(leaf->times);
        charge->wait_ns += leaf->times.wait_ns;
        kernel_time_add(&charge->kernel, leaf->times.kernel);
        charge->self_ns += frame->place == frame->charged ? leaf->times.cpu_ns : 0;
    }
    for (uint32_t id = 0; id < profile->line_sum_count; id++)
        if (times_sum(profile->line_sums[id].total) && profile->line_sums[id].place != NONE)
            charges[profile->line_sums[id].place].function = query_line(model, id)->function;
    for (size_t i = 0; i < place_count; i++)
        if (charges[i].all_ns)
            charges[count++] = charges[i];
    memory_sort(charges, count, sizeof *charges, compare_charges);

    profile->hot_lines = memory_resize(NULL, count * sizeof *profile->hot_lines);
    for (const struct charge *charge = charges; charge < charges + count; charge++) {
        struct line_row *row = &profile->hot_lines[profile->hot_line_count++];
        *row = row_for_place(model, charge->place, charge->function);
        row->has_later_build = model_has_later_build(
            model, model_module(model, frames_place(&model->frames, charge->place)->module));
        row->charged_ns = charge->all_ns;
        row->self_ns = charge->self_ns;
        row->charged_wait_ns = charge->wait_ns;
        row->charged_kernel = charge->kernel;
        row->library_ns = charge->all_ns - charge->self_ns - charge->wait_ns;
    }
}

void profile_add_source_text(struct model *model, struct line_row *lines, size_t count)
{
    for (struct line_row *line = lines; line < lines + count; line++)
        line->text = source_file_line(
            model_source(model, frames_place(&model->frames, line->place_id)->module, line->file),
            line->number);
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(((const struct source_row *)a)->key, ((const struct source_row *)b)->key);
}

/* Returns each place's row + 1, or 0. */
static uint32_t *add_sampled_lines(const struct profile *profile, const struct model *model, uint32_t module,
                                   const char *file, struct source_row **rows, size_t *count)
{
    size_t text_lines = *count;
    uint32_t *row_of = memory_zeroed(model->frames.places.count * sizeof *row_of);
    AUTO_FREE uint64_t *most_ns = memory_zeroed(model->frames.places.count * sizeof *most_ns);
    for (uint32_t id = 0; id < profile->line_sum_count; id++) {
        const struct line_sums *sums = &profile->line_sums[id];
        const struct place *place =
            times_sum(sums->total) && sums->place != NONE ? frames_place(&model->frames, sums->place) : NULL;
        if (!place || place->file != file || place->module != module)
            continue;
        if (!row_of[sums->place] && place->number > text_lines)
            *APPEND(*rows, *count) = (struct source_row){.key = place->number, .text = ""};
        row_of[sums->place] = row_of[sums->place]
                                  ?: place->number > text_lines ? (uint32_t)*count
                                                                : place->number;
        assert(*rows);
        struct source_row *row = &(*rows)[row_of[sums->place] - 1];
        row->place = sums->place;
        row->self_ns += sums->self_ns;
        if (times_sum(sums->total) > most_ns[sums->place])
            row->function = query_line(model, id)->function;
        most_ns[sums->place] = MAX(most_ns[sums->place], times_sum(sums->total));
    }
    return row_of;
}

struct source_row *profile_annotate(const struct profile *profile, struct model *model, uint32_t module,
                                    const char *file, size_t *count)
{
    const struct file_facts shared = *sharing_file(model, module, file);
    const struct source_file *source = model_source(model, module, file);
    struct source_row *rows = NULL;
    for (*count = 0; *count < source->line_count;) {
        struct source_row row = {
            .key = *count + 1, .text = source->lines[*count], .place = NONE, .function = NONE};
        *APPEND(rows, *count) = row;
    }
    AUTO_FREE uint32_t *row_of =
        add_sampled_lines(profile, model, shared.shared_module, shared.shared_path, &rows, count);
    for (uint32_t id = 0; rows && id < profile->frame_count; id++) {
        const struct frame *frame = frames_at(&model->frames, id);
        if (frame->place != NONE && row_of[frame->place] && frame->flags & FIRST_OF_PLACE) {
            rows[row_of[frame->place] - 1].total_ns += times_sum(profile->frame_totals[id]);
            rows[row_of[frame->place] - 1].wait_ns += profile->frame_totals[id].wait_ns;
            kernel_time_add(&rows[row_of[frame->place] - 1].kernel, profile->frame_totals[id].kernel);
        }
    }
    for (const struct heap_row *site = profile->heap.rows; site < profile->heap.rows + profile->heap.count;
         site++) {
        if (rows && site->file == file && site->module == module && site->line - 1 < source->line_count) {
            rows[site->line - 1].allocated_bytes += site->counts.bytes;
            rows[site->line - 1].live_bytes += site->counts.live_bytes;
        }
    }
    if (*count > source->line_count)
        memory_sort(rows + source->line_count, *count - source->line_count, sizeof *rows, compare_numbers);
    return rows;
}

static uint32_t largest(const uint64_t *sums, size_t count)
{
    uint32_t best = NONE;
    for (uint32_t i = 0; i < count; i++)
        if (sums[i] > (best == NONE ? 0 : sums[best]))
            best = i;
    return best;
}

uint32_t profile_users_line_for(const struct profile *profile, const struct model *model, uint32_t function)
{
    AUTO_FREE uint64_t *sums = memory_zeroed(model->frames.places.count * sizeof *sums);
    for (uint32_t id = 0; id < profile->frame_count; id++) {
        const struct frame *frame = frames_at(&model->frames, id);
        if (frame->function == function && frame->flags & FIRST_OF_FUNCTION && frame->charged != NONE)
            sums[frame->charged] += times_sum(profile->frame_totals[id]);
    }
    return largest(sums, model->frames.places.count);
}

uint32_t profile_main_callee_at(const struct profile *profile, const struct model *model, uint32_t place)
{
    const struct frames *frames = &model->frames;
    AUTO_FREE uint64_t *sums = memory_zeroed(frames->function_count * sizeof *sums);
    uint64_t self_ns = 0;
    for (uint32_t id = 0; id < profile->frame_count; id++) {
        const struct frame *frame = frames_at(frames, id);
        if (frame->caller != NONE && frames_at(frames, frame->caller)->place == place &&
            frame->place != place)
            sums[frame->function] += times_sum(profile->frame_totals[id]);
    }
    for (uint32_t id = 0; id < profile->line_sum_count; id++)
        self_ns += profile->line_sums[id].place == place ? profile->line_sums[id].self_ns : 0;
    uint32_t callee = largest(sums, frames->function_count);
    return callee != NONE && sums[callee] > self_ns ? callee : NONE;
}
