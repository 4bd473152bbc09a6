#include "profile/findings/global_lock.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"
#include "profile/findings/script.h"

/* A thread in the background may wait long, but holds nothing up. */
static uint64_t time_locked_out(struct model *model, const struct script_leaf *leaf)
{
    (void)model;
    return leaf->is_of_background ? 0 : leaf->times.locked_out_ns;
}

/* An entry that lets go of the lock must wait to get it back. */
static bool keeps_lock(const struct subject *subject, const struct entry_row *row)
{
    const struct entry_leaves *all = leaves_of(subject, row);
    for (size_t i = 0; i < all->count; i++)
        if (all->leaves[i]->cell->key.flags & SAMPLE_LOCKED_OUT ||
            all->leaves[i]->activities & ACTIVITY_CALLBACK)
            return false;
    return true;
}

static uint64_t time_of_script_threads(const struct script_profile *script)
{
    uint64_t ns = 0;
    for (const struct script_leaf *leaf = script->leaves; leaf < script->leaves + script->leaf_count; leaf++)
        ns += leaf->cell->key.flags & (SAMPLE_WAITING | SAMPLE_WORKER) ? 0 : leaf->cell->weight_ns;
    return ns;
}

void find_global_lock_contention(const struct subject *subject)
{
    const struct host *host = subject->model->host;
    const struct global_lock *lock = host && host->scripts ? host->scripts->global_lock : NULL;
    if (!lock)
        return;
    struct script_evidence found = script_evidence_gather(subject, time_locked_out);
    uint64_t running_ns = time_of_script_threads(&subject->profile->script), whole = found.ns + running_ns;
    if (!is_share(subject, found.ns, whole, 0.25) || found.ns < in_each_task(subject, 250 * MILLISECOND))
        return;
    const struct entry_row *holder = NULL;
    FOR_EACH_ENTRY (row, subject)
        holder = row->cpu_ns > running_ns / 4 * 3 && keeps_lock(subject, row) ? row : holder;
    AUTO_FREE char *while_held = holder ? text_format(", while %s holds it", holder->label) : text_copy("");
    add_finding(
        subject, holder ? holder->entry.name : NULL,
        (uint64_t)(percent(found.ns, whole) / 100 * (double)running_ns),
        text_format("The threads spend %.0f%% of their time %s%s%s. %s", percent(found.ns, whole), lock->job,
                    found.above_all, while_held,
                    holder && is_users_entry(subject, holder) ? lock->extension_advice : lock->advice));
}
