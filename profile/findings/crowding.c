#include "profile/findings/crowding.h"

#include "base/memory.h"
#include "profile/model/model.h"

#include <string.h>

struct change_of_count {
    uint64_t time;
    int step;      /* A thread begins with 1, and ends with -1. */
    double demand; /* It wants this share of a CPU in between. */
};

/* A thread wants this share of a CPU for this span. */
struct demand {
    double share;
    uint64_t first, last;
    const struct model_thread *thread;
    uint64_t cpu_set; /* Threads compete only with those that have the same. */
    unsigned cpus;
    const char *machine;
};

static int compare_changes(const void *a, const void *b)
{
    const struct change_of_count *left = a, *right = b;
    return COMPARE(left->time, right->time) ?: COMPARE(right->step, left->step);
}

static const struct entry_row *busiest_entry(const struct profile *profile)
{
    const struct entry_row *best = NULL;
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count; row++)
        best = !best || row->cpu_ns + row->worker_ns > best->cpu_ns + best->worker_ns ? row : best;
    return best;
}

/* Returns the share of a CPU that a thread wants, or 0 if that is little. A main thread that waits for the
 * entry's workers does not compete with them, however busy it is at other times. */
static double demand_of(const struct thread_row *row, struct times in_entry)
{
    const struct model_thread *thread = &row->thread;
    uint64_t span = clock_between(thread->first_in_call, thread->last_in_call);
    if (!span || !thread->cpu_ns)
        return 0;
    double ready_ns = (double)(thread->cpu_ns + thread->queued_ns);
    double ready_in_entry_ns = (double)in_entry.cpu_ns * ready_ns / (double)thread->cpu_ns;
    double demand = MIN(ready_ns, (double)clock_between(row->wait_ns, span)) / (double)span;
    return demand < 0.1 || ready_in_entry_ns < 0.1 * (double)in_entry.wait_ns ? 0 : demand;
}

/* Tasks share their CPUs if they are on one machine, and were given the same ones. */
static struct demand demand_for(const struct model *model, const struct model_thread *thread, double share,
                                uint64_t first, uint64_t last)
{
    uint32_t index = model_process(model, thread->pid)->task;
    const struct placement *placement = &model->tasks[index].placement;
    uint64_t cpu_set = *placement->cpus
                           ? table_hash(placement->cpus, strlen(placement->cpus),
                                        table_hash(placement->machine, strlen(placement->machine), 0))
                           : index;
    return (struct demand){share,
                           first,
                           last,
                           thread,
                           cpu_set,
                           model_task(model, index).allowed_cpus,
                           model->task_count > 1 ? placement->machine : ""};
}

/* Returns the demand of each of the profile's threads. The caller frees it. */
static struct demand *demands_in_calls(const struct model *model, const struct profile *profile,
                                       uint32_t entry)
{
    AUTO_FREE struct times *in_entry = memory_zeroed(model->threads.count * sizeof *in_entry);
    for (size_t i = 0; i < profile->leaf_count + profile->unlisted_count; i++) {
        const struct cell_key *key = &profile->leaves[i].cell->key;
        if (key->entry == entry && !(key->flags & CELL_IS_CONVERSION))
            times_add(&in_entry[key->thread], key->flags & CELL_SPINS
                                                  ? (struct times){.cpu_ns = profile->leaves[i].times.wait_ns}
                                                  : profile->leaves[i].times);
    }
    struct demand *demands = memory_zeroed(profile->thread_count * sizeof *demands);
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread_row *row = &profile->threads[i];
        demands[i] = demand_for(model, &row->thread, demand_of(row, in_entry[row->key]),
                                row->thread.first_in_call, row->thread.last_in_call);
    }
    return demands;
}

static struct demand *demands_in_scripts(const struct model *model, const struct profile *profile)
{
    struct demand *demands = memory_zeroed(profile->thread_count * sizeof *demands);
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct model_thread *thread = &profile->threads[i].thread;
        uint64_t span = clock_between(thread->first_in_script, thread->last_in_script);
        double share = span ? MIN((double)(thread->cpu_ns + thread->queued_ns) / (double)span, 1) : 0;
        demands[i] = demand_for(model, thread, share < 0.1 ? 0 : share, thread->first_in_script,
                                thread->last_in_script);
    }
    return demands;
}

/* A process whose script waits that long has handed the work to others, and does not compete with them. */
static void leave_out_waiters(const struct model *model, const struct profile *profile,
                              struct demand *demands, uint64_t least_ns)
{
    AUTO_FREE uint64_t *wait_ns = memory_zeroed(model->threads.count * sizeof *wait_ns);
    for (size_t i = 0; i < profile->script.leaf_count; i++) {
        const struct script_leaf *leaf = &profile->script.leaves[i];
        if (!(frames_at(&model->frames, leaf->frame)->activities & ACTIVITY_OPENMP) &&
            !(leaf->cell->key.flags & CELL_SPINS))
            wait_ns[leaf->cell->key.thread] += leaf->times.wait_ns;
    }
    CLEANUP(table_done) struct table waiters;
    table_init(&waiters, sizeof(int32_t), sizeof(int32_t));
    for (const struct thread_row *row = profile->threads; row < profile->threads + profile->thread_count;
         row++)
        if (wait_ns[row->key] >= least_ns)
            table_intern(&waiters, &row->thread.pid);
    for (struct demand *demand = demands; demand < demands + profile->thread_count; demand++)
        demand->share = table_find(&waiters, &demand->thread->pid) == TABLE_NONE ? demand->share : 0;
}

static size_t count_processes_at(const struct demand *demands, size_t count, uint64_t time)
{
    CLEANUP(table_done) struct table pids;
    table_init(&pids, sizeof(int32_t), sizeof(int32_t));
    for (size_t i = 0; i < count; i++)
        if (demands[i].share > 0 && demands[i].first <= time && time < demands[i].last)
            table_intern(&pids, &demands[i].thread->pid);
    return pids.count;
}

/* Other jobs make a thread queue too, but cannot make this job want more CPUs than it has threads ready. */
static struct crowding measure_on_cpu_set(const struct demand *demands, size_t demand_count)
{
    struct crowding crowding = {.machine = demands->machine};
    AUTO_FREE struct change_of_count *changes = NULL;
    size_t count = 0;
    for (size_t i = 0; i < demand_count; i++) {
        const struct model_thread *thread = demands[i].thread;
        crowding.cpus = MAX(crowding.cpus, demands[i].cpus);
        if (demands[i].share <= 0)
            continue;
        *APPEND(changes, count) = (struct change_of_count){demands[i].first, 1, demands[i].share};
        *APPEND(changes, count) = (struct change_of_count){demands[i].last, -1, demands[i].share};
        crowding.ready_ns += thread->cpu_ns + thread->queued_ns;
        crowding.queued_ns += thread->queued_ns;
    }
    memory_sort(changes, count, sizeof *changes, compare_changes);
    AUTO_FREE struct {
        uint64_t ns, moment;
    } *at_level = memory_zeroed((count / 2 + 1) * sizeof *at_level);
    double demand = 0, crowded_demand_ns = 0, all_demand_ns = 0;
    uint64_t crowded_ns = 0;
    for (size_t i = 0, level = 0; i + 1 < count; i++) {
        level += (size_t)changes[i].step;
        demand += changes[i].step * changes[i].demand;
        uint64_t ns = changes[i + 1].time - changes[i].time;
        all_demand_ns += demand * (double)ns;
        if (!ns || demand < 1.2 * crowding.cpus)
            continue;
        crowded_demand_ns += demand * (double)ns;
        crowded_ns += ns;
        at_level[level].ns += ns;
        at_level[level].moment = changes[i].time;
    }
    if (!crowding.cpus || !crowded_ns || crowded_demand_ns < all_demand_ns / 2 ||
        crowding.queued_ns < crowding.ready_ns / 5)
        return (struct crowding){0};
    /* Threads end one by one, so the highest count is the one that the user chose, unless it was brief. */
    crowding.threads = count / 2;
    for (uint64_t ns = 0; (ns += at_level[crowding.threads].ns) <= crowded_ns / 20;)
        crowding.threads--;
    crowding.processes = count_processes_at(demands, demand_count, at_level[crowding.threads].moment);
    crowding.lasted_ns = crowded_ns;
    return crowding;
}

static int compare_cpu_sets(const void *a, const void *b)
{
    return COMPARE(((const struct demand *)a)->cpu_set, ((const struct demand *)b)->cpu_set);
}

/* Returns the worst crowd. This sorts the demands. */
static struct crowding measure(const struct profile *profile, struct demand *demands)
{
    size_t count = profile->thread_count;
    memory_sort(demands, count, sizeof *demands, compare_cpu_sets);
    struct crowding worst = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && demands[end].cpu_set == demands[first].cpu_set)
            end++;
        struct crowding crowding = measure_on_cpu_set(demands + first, end - first);
        worst = crowding.queued_ns > worst.queued_ns ? crowding : worst;
    }
    return worst;
}

struct crowding crowding_of(const struct model *model, const struct profile *profile)
{
    const struct entry_row *entry = busiest_entry(profile);
    if (!model->allowed_cpus)
        return (struct crowding){0};
    AUTO_FREE struct demand *in_calls = entry ? demands_in_calls(model, profile, entry->entry.id) : NULL;
    struct crowding crowding = entry ? measure(profile, in_calls) : (struct crowding){0};
    crowding.entry = entry;
    if (!script_has_most_time(&profile->script))
        return crowding;
    AUTO_FREE struct demand *in_scripts = demands_in_scripts(model, profile);
    struct crowding wider = measure(profile, in_scripts);
    if (wider.threads) {
        leave_out_waiters(model, profile, in_scripts, wider.lasted_ns / 2);
        wider = measure(profile, in_scripts);
    }
    /* A crowd that the calls account for is theirs. */
    return crowding.lasted_ns >= wider.lasted_ns / 2 && crowding.threads ? crowding : wider;
}
