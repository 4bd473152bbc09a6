#include "profile/findings/crowding.h"

#include "base/memory.h"
#include "profile/model/model.h"

struct change_of_count {
    uint64_t time;
    int step;      /* A thread begins with 1, and ends with -1. */
    double demand; /* It wants this share of a CPU in between. */
};

static int compare_changes(const void *a, const void *b)
{
    const struct change_of_count *left = a, *right = b;
    return COMPARE(left->time, right->time) ?: COMPARE(right->step, left->step);
}

/* The CPU time may include work before the calls, as in a main thread that then waits for its workers. */
static double demand_of(const struct thread_row *row)
{
    uint64_t span = clock_between(row->thread.first_in_call, row->thread.last_in_call);
    uint64_t ready_ns = MIN(row->thread.cpu_ns + row->thread.queued_ns, clock_between(row->wait_ns, span));
    return span ? (double)ready_ns / (double)span : 0;
}

static bool is_busy(const struct thread_row *row)
{
    return demand_of(row) >= 0.1;
}

static size_t count_processes_at(const struct profile *profile, uint64_t time)
{
    CLEANUP(table_done) struct table pids;
    table_init(&pids, sizeof(int32_t), sizeof(int32_t));
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct model_thread *thread = &profile->threads[i].thread;
        if (is_busy(&profile->threads[i]) && thread->first_in_call <= time && time < thread->last_in_call)
            table_intern(&pids, &thread->pid);
    }
    return pids.count;
}

/* Other jobs make a thread queue too, but cannot make this job want more CPUs than it has threads ready. */
struct crowding crowding_of(const struct model *model, const struct profile *profile)
{
    struct crowding crowding = {0};
    AUTO_FREE struct change_of_count *changes = NULL;
    size_t count = 0;
    for (size_t i = 0; model->allowed_cpus && i < profile->thread_count; i++) {
        const struct model_thread *thread = &profile->threads[i].thread;
        if (!is_busy(&profile->threads[i]))
            continue;
        *APPEND(changes, count) =
            (struct change_of_count){thread->first_in_call, 1, demand_of(&profile->threads[i])};
        *APPEND(changes, count) =
            (struct change_of_count){thread->last_in_call, -1, demand_of(&profile->threads[i])};
        crowding.ready_ns += thread->cpu_ns + thread->queued_ns;
        crowding.queued_ns += thread->queued_ns;
    }
    memory_sort(changes, count, sizeof *changes, compare_changes);
    AUTO_FREE struct {
        uint64_t ns, moment;
    } *at_level = memory_zeroed((count / 2 + 1) * sizeof *at_level);
    double demand = 0, crowded_demand_ns = 0, all_demand_ns = 0;
    size_t level = 0, typical = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        level += (size_t)changes[i].step;
        demand += changes[i].step * changes[i].demand;
        uint64_t ns = changes[i + 1].time - changes[i].time;
        all_demand_ns += demand * (double)ns;
        if (!ns || demand < 1.2 * model->allowed_cpus)
            continue;
        crowded_demand_ns += demand * (double)ns;
        at_level[level].ns += ns;
        at_level[level].moment = changes[i].time;
        typical = at_level[level].ns > at_level[typical].ns ? level : typical;
    }
    if (!typical || crowded_demand_ns < all_demand_ns / 2 || crowding.queued_ns < crowding.ready_ns / 5)
        return (struct crowding){0};
    crowding.threads = typical;
    crowding.processes = count_processes_at(profile, at_level[typical].moment);
    return crowding;
}
