#include "profile/query/leaves.h"

#include "base/memory.h"
#include "profile/model/model.h"

#include <string.h>

/* This finds the folded frame from which an entry's calling threads mostly reach a function. */
struct way_in {
    uint32_t entry, function; /* These are the key. */
    uint32_t frame;
    uint64_t frame_ns, all_ns;
};

struct way_time {
    uint32_t entry, function, frame, unused; /* These are the key. */
    uint64_t ns;
};

static bool is_stray_worker(const struct frames *frames, const struct leaf *leaf)
{
    return leaf->cell->key.flags & SAMPLE_WORKER &&
           !(frames_at(frames, leaf->real_frame)->flags & HAS_KNOWN_ORIGIN);
}

static void find_ways_in(const struct profile *profile, const struct frames *frames, struct table *ways)
{
    CLEANUP(table_done) struct table times;
    table_init(&times, offsetof(struct way_time, ns), sizeof(struct way_time));
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        uint32_t key[] = {leaf->cell->key.entry, frames_at(frames, leaf->real_frame)->function, leaf->frame,
                          0};
        uint32_t row = leaf->cell->key.flags & SAMPLE_WORKER ? TABLE_NONE : table_find(ways, key);
        if (row == TABLE_NONE)
            continue;
        struct way_in *way = table_row(ways, row);
        uint64_t ns = ((struct way_time *)table_intern_row(&times, key))->ns += leaf->times.cpu_ns;
        way->all_ns += leaf->times.cpu_ns;
        way->frame = ns > way->frame_ns ? leaf->frame : way->frame;
        way->frame_ns = MAX(way->frame_ns, ns);
    }
}

/* The stack of a library's worker does not show what the user called. The calling thread's does, where it
 * runs the same function and nearly always gets there the same way. */
static void join_workers_to_callers(struct profile *profile, const struct frames *frames)
{
    CLEANUP(table_done) struct table ways;
    table_init(&ways, offsetof(struct way_in, frame), sizeof(struct way_in));
    struct leaf *end = profile->leaves + profile->leaf_count;
    for (const struct leaf *leaf = profile->leaves; leaf < end; leaf++)
        if (is_stray_worker(frames, leaf))
            table_intern(&ways,
                         (uint32_t[]){leaf->cell->key.entry, frames_at(frames, leaf->real_frame)->function});
    if (!ways.count)
        return;
    find_ways_in(profile, frames, &ways);
    for (struct leaf *leaf = profile->leaves; leaf < end; leaf++) {
        if (!is_stray_worker(frames, leaf))
            continue;
        const struct way_in *way = table_intern_row(
            &ways, (uint32_t[]){leaf->cell->key.entry, frames_at(frames, leaf->real_frame)->function});
        if (way->frame_ns && way->frame_ns >= way->all_ns / 10 * 9)
            leaf->frame = way->frame;
    }
}

/* The workers' time is listed already, and the wait for them would count it twice. */
static bool only_waits_for_workers(const struct profile *profile, const struct model *model,
                                   const struct leaf *leaf)
{
    if (!leaf->times.wait_ns || leaf->cell->key.flags & SAMPLE_WORKER ||
        !(leaf->activities & (ACTIVITY_JOINING | ACTIVITY_IDLING)))
        return false;
    uint32_t row = table_find(&model->entries, &leaf->cell->key.entry);
    return row != TABLE_NONE && profile->entries[row].worker_ns >= profile->entries[row].wait_ns / 2;
}

static bool is_below_line(const struct frames *frames, uint32_t id, struct focus focus)
{
    for (; id != NONE; id = frames_at(frames, id)->caller) {
        uint32_t place = frames_at(frames, id)->place;
        if (place != NONE && frames_place(frames, place)->number == focus.script_line &&
            frames_place(frames, place)->file == focus.script_file)
            return true;
    }
    return false;
}

static bool is_listed(const struct profile *profile, const struct model *model, const struct leaf *leaf,
                      struct focus focus)
{
    const struct cell_key *key = &leaf->cell->key;
    const struct model_thread *thread = &profile->threads[key->thread].thread;
    if ((focus.entry && key->entry != focus.entry) || (focus.pid && thread->pid != focus.pid) ||
        (focus.script_file && !is_below_line(&model->frames, leaf->real_frame, focus)))
        return false;
    return focus.tid ? thread->tid == focus.tid
                     : !focus.is_folded || !only_waits_for_workers(profile, model, leaf);
}

void profile_choose_leaves(struct profile *profile, const struct model *model, struct focus focus)
{
    if (focus.is_folded)
        join_workers_to_callers(profile, &model->frames);
    size_t listed = 0;
    for (size_t i = 0; i < profile->leaf_count; i++) {
        struct leaf leaf = profile->leaves[i];
        if (is_listed(profile, model, &leaf, focus)) {
            profile->leaves[i] = profile->leaves[listed];
            profile->leaves[listed++] = leaf;
        }
    }
    profile->unlisted_count = profile->leaf_count - listed;
    profile->leaf_count = listed;
}
