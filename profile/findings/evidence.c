#include "profile/findings/evidence.h"

#include "base/memory.h"
#include "profile/findings/tally.h"
#include "profile/model/frame_tree.h"
#include "profile/model/ownership.h"

#include <stdlib.h>

struct entry_leaves *evidence_sort_leaves(const struct profile *profile)
{
    struct entry_leaves *by_entry = memory_zeroed(profile->entry_count * sizeof *by_entry);
    CLEANUP(table_done) struct table rows;
    table_init(&rows, sizeof(uint32_t), sizeof(uint32_t));
    for (size_t i = 0; i < profile->entry_count; i++)
        table_intern(&rows, &profile->entries[i].entry.id);
    uint32_t entry = 0, row = TABLE_NONE;
    for (size_t i = 0; i < profile->leaf_count + profile->unlisted_count; i++) {
        const struct leaf *leaf = &profile->leaves[i];
        if (leaf->cell->key.entry != entry)
            row = table_find(&rows, &leaf->cell->key.entry);
        entry = leaf->cell->key.entry;
        if (row == TABLE_NONE || leaf->cell->key.flags & CELL_IS_CONVERSION)
            continue;
        *APPEND(by_entry[row].leaves, by_entry[row].count) = leaf;
        by_entry[row].activities |= leaf->activities;
        by_entry[row].fault_ns += leaf->times.kernel.fault_ns;
    }
    return by_entry;
}

void evidence_free_leaves(struct entry_leaves *by_entry, const struct profile *profile)
{
    for (size_t i = 0; i < profile->entry_count; i++)
        free((void *)by_entry[i].leaves);
    free(by_entry);
}

struct evidence evidence_gather(const struct subject *subject, const struct entry_row *row, unsigned any,
                                unsigned none,
                                struct times (*test)(const struct leaf *, const struct frame *))
{
    const struct frames *frames = &subject->model->frames;
    const struct entry_leaves *all = leaves_of(subject, row);
    struct evidence evidence = {.place = NONE, .called = ""};
    if (any && !(all->activities & any))
        return evidence;
    CLEANUP(tally_done) struct tally places = {0};
    CLEANUP(tally_done) struct tally functions = {0};
    for (size_t i = 0; i < all->count; i++) {
        const struct leaf *leaf = all->leaves[i];
        const struct frame *frame = real_frame(subject, leaf);
        if ((any && !(leaf->activities & any)) || leaf->activities & none)
            continue;
        struct times times =
            test ? test(leaf, frame) : (struct times){leaf->times.cpu_ns, 0, leaf->times.kernel};
        if (!times_sum(times))
            continue;
        times_add(&evidence.times, times);
        tally_add(&functions, frames_at(frames, frame->folded)->function, times_sum(times));
        if (frame->charged != NONE && frames_place(frames, frame->charged)->owner == OWNER_USER)
            tally_add(&places, frame->charged, times_sum(times));
    }
    uint32_t called = tally_leader(&functions, NONE);
    evidence.place = tally_leader(&places, NONE);
    evidence.called = called == NONE ? "" : frames->functions[called].bare_name;
    return evidence;
}

bool is_share(const struct subject *subject, uint64_t part, uint64_t whole, double share)
{
    return clock_seconds(part) * subject->model->settings->rate_hz >=
               (double)in_each_task(subject, FEWEST_SAMPLES) &&
           (double)part >= share * (double)whole;
}

/* --own may name the sources alone, and a line of the user's then shows it. */
bool is_users_entry(const struct subject *subject, const struct entry_row *row)
{
    const struct model *model = subject->model;
    if (owner_of_module(model, model_module(model, row->entry.module)) == OWNER_USER)
        return true;
    const struct entry_leaves *all = leaves_of(subject, row);
    for (size_t i = 0; model->settings->view.owner_pattern_count && i < all->count; i++) {
        uint32_t id = real_frame(subject, all->leaves[i])->charged;
        const struct place *place = id == NONE ? NULL : frames_place(&model->frames, id);
        if (place && place->owner == OWNER_USER && place->module == row->entry.module)
            return true;
    }
    return false;
}

bool can_be_rebuilt(const struct model *model, const struct model_module *module)
{
    return owner_of_module(model, module) == OWNER_USER && model->has_watched &&
           !model_has_later_build(model, module);
}

/* Only a function that is not inlined says how it was compiled. */
bool is_unoptimized(const struct model *model, const struct frame *frame)
{
    const struct function *function = table_row(&model->stacks.functions, frame->function);
    while (function->inlined && frame->caller != NONE) {
        frame = frames_at(&model->frames, frame->caller);
        function = table_row(&model->stacks.functions, frame->function);
    }
    return function->unoptimized;
}

uint64_t as_delay(const struct entry_row *row, uint64_t ns)
{
    uint64_t all_ns = row->cpu_ns + row->worker_ns, calls_ns = row->cpu_ns + row->wait_ns;
    return MIN(all_ns > calls_ns ? (uint64_t)((double)ns * (double)calls_ns / (double)all_ns) : ns, calls_ns);
}

const char *at_line(const struct subject *subject, uint32_t place)
{
    AUTO_FREE char *text =
        text_format("%s%s", place == NONE ? "" : " at ", frames_place_label(subject->model, place));
    return string_pool_add(&subject->model->strings, text);
}

struct note *add_entry_finding(const struct subject *subject, const struct entry_row *row, uint32_t place,
                               uint64_t at_stake_ns, char *text)
{
    struct note *note = add_finding(subject, row->entry.name, at_stake_ns, text);
    AUTO_FREE char *label = text_format("%s%s", row->label, at_line(subject, place));
    note->subject = string_pool_add(&subject->model->strings, label);
    return note;
}
