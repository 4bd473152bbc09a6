#include "profile/findings/threads.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"
#include "profile/findings/global_lock.h"
#include "profile/findings/script.h"

static const struct model_thread *thread_of(const struct subject *subject, const struct leaf *leaf)
{
    return table_row(&subject->model->threads, leaf->cell->key.thread);
}

static bool is_worker(const struct leaf *leaf)
{
    return leaf->cell->key.flags & SAMPLE_WORKER;
}

static struct times waiting_of_caller(const struct leaf *leaf, const struct frame *frame)
{
    (void)frame;
    return (struct times){.wait_ns = is_worker(leaf) ? 0 : leaf->times.wait_ns};
}

/* A fork copies only the calling thread, so nobody is left to end its wait. A library such as OpenBLAS may
 * have started new threads since. */
static bool is_left_alone(const struct subject *subject, const struct entry_row *row, int32_t pid,
                          bool is_openmp)
{
    const struct process_row *process = NULL;
    for (size_t i = 0; i < subject->profile->process_count; i++)
        process =
            subject->profile->processes[i].process.pid == pid ? &subject->profile->processes[i] : process;
    if (!process || !(process->process.is_copy || (is_openmp && process->threads == 1)))
        return false;
    const struct entry_leaves *all = leaves_of(subject, row);
    for (size_t i = 0; i < all->count; i++) {
        const struct frame *frame = real_frame(subject, all->leaves[i]);
        if (is_worker(all->leaves[i]) && thread_of(subject, all->leaves[i])->pid == pid &&
            (frame->watched != NONE || frame->flags & HAS_KNOWN_ORIGIN ||
             frame->activities & ACTIVITY_OPENMP))
            return false;
    }
    return is_openmp || (process->threads == 1 && row->open);
}

void find_fork_hang(const struct subject *subject)
{
    const unsigned waits = ACTIVITY_IDLING | ACTIVITY_LOCKING | ACTIVITY_JOINING;
    FOR_EACH_ENTRY (row, subject) {
        const struct entry_leaves *all = leaves_of(subject, row);
        uint64_t ns = 0;
        size_t count = 0;
        bool is_openmp = false;
        for (size_t i = 0; all->activities & waits && i < all->count; i++) {
            const struct leaf *leaf = all->leaves[i];
            unsigned activities = real_frame(subject, leaf)->activities;
            if (!(activities & waits) ||
                (activities & ACTIVITY_SLEEPING && !(activities & ACTIVITY_OPENMP)) || is_worker(leaf) ||
                leaf->times.wait_ns <
                    (subject->model->pooled ? in_each_task(subject, SECOND / 2) : SECOND / 2) ||
                !is_left_alone(subject, row, thread_of(subject, leaf)->pid, activities & ACTIVITY_OPENMP))
                continue;
            ns += leaf->times.wait_ns;
            count++;
            is_openmp |= activities & ACTIVITY_OPENMP;
        }
        if (!count)
            continue;
        uint32_t place = evidence_gather(subject, row, waits, 0, waiting_of_caller).place;
        add_entry_finding(
            subject, row, place, ns,
            text_format("%s hangs%s in a forked process: it waits for %s of the parent's, and a fork does "
                        "not copy threads. "
                        "Start the workers as new processes instead of forking them%s.",
                        row->label, at_line(subject, place), is_openmp ? "OpenMP threads" : "a thread",
                        is_openmp ? ", or run no parallel region with several threads before the fork" : ""));
    }
}

static const char *plural(size_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

/* The caller frees the advice. */
static char *advice_for_crowd(struct crowding crowd, unsigned cpus, bool uses_openmp)
{
    size_t each = cpus / crowd.processes;
    if (!each)
        return text_format("Run at most %u process%s%s", cpus, plural(cpus, "es"),
                           crowd.threads <= crowd.processes ? ""
                           : uses_openmp                    ? ", with OMP_NUM_THREADS=1"
                                                            : " of one thread");
    AUTO_FREE char *variable = uses_openmp ? text_format("OMP_NUM_THREADS=%zu or ", each) : text_copy("");
    return text_format("Give each process %zu thread%s, with %sthe code's own setting", each,
                       plural(each, "s"), variable);
}

static char *describe_crowd(struct crowding crowd)
{
    size_t each = crowd.threads / crowd.processes;
    if (crowd.threads % crowd.processes)
        return text_format("%zu processes with %zu threads in all", crowd.processes, crowd.threads);
    return text_format("%zu process%s of %zu thread%s", crowd.processes, plural(crowd.processes, "es"), each,
                       plural(each, "s"));
}

/* This says where a crowd of threads is, and what it loses. */
struct crowd_evidence {
    const char *where; /* It is pooled, and follows the number of CPUs. */
    uint32_t place;
    uint64_t idle_ns, cpu_ns;
    bool uses_openmp;
};

static struct crowd_evidence crowd_in_calls(const struct subject *subject, const struct entry_row *worst)
{
    struct crowd_evidence found = {.cpu_ns = worst->cpu_ns + worst->worker_ns,
                                   .uses_openmp = leaves_of(subject, worst)->activities &
                                                  (ACTIVITY_OPENMP | ACTIVITY_IDLING)};
    FOR_EACH_ENTRY (row, subject)
        found.idle_ns +=
            evidence_gather(subject, row, ACTIVITY_IDLING | ACTIVITY_OPENMP, 0, NULL).times.cpu_ns;
    struct evidence idling = evidence_gather(subject, worst, ACTIVITY_IDLING, 0, NULL);
    found.place = idling.place != NONE ? idling.place : evidence_gather(subject, worst, 0, 0, NULL).place;
    AUTO_FREE char *where = text_format(", in %s%s", worst->label, at_line(subject, found.place));
    found.where = string_pool_add(&subject->model->strings, where);
    return found;
}

static uint64_t cpu_time_in_script(struct model *model, const struct script_leaf *leaf)
{
    (void)model;
    return leaf->cell->key.flags & SAMPLE_WAITING ? 0 : leaf->cell->weight_ns;
}

static uint64_t idle_time_in_script(struct model *model, const struct script_leaf *leaf)
{
    unsigned activities = frames_at(&model->frames, leaf->frame)->activities;
    return activities & (ACTIVITY_IDLING | ACTIVITY_SPINNING) ? cpu_time_in_script(model, leaf) : 0;
}

/* The host's own threads are those of its BLAS. */
static struct crowd_evidence crowd_in_script(const struct subject *subject)
{
    struct script_evidence all = script_evidence_gather(subject, cpu_time_in_script);
    return (struct crowd_evidence){all.above_all, NONE,
                                   script_evidence_gather(subject, idle_time_in_script).ns, all.ns, true};
}

void find_oversubscription(const struct subject *subject)
{
    struct crowding crowd = subject->crowding;
    if (!crowd.processes || !is_share(subject, crowd.queued_ns, 0, 0))
        return;
    unsigned cpus = crowd.cpus;
    struct crowd_evidence found =
        crowd.entry ? crowd_in_calls(subject, crowd.entry) : crowd_in_script(subject);
    AUTO_FREE char *who = describe_crowd(crowd);
    /* OpenBLAS heeds OpenMP's variable too. */
    AUTO_FREE char *remedy = advice_for_crowd(crowd, cpus, found.uses_openmp || crowd.processes > 1);
    char *text =
        text_format("The job runs %s on %u CPU%s%s%s%s. They spend %.0f%% of their time queueing for a "
                    "CPU. %s, or ask for more CPUs.%s",
                    who, cpus, plural(cpus, "s"), *crowd.machine ? " of " : "", crowd.machine, found.where,
                    percent(crowd.queued_ns, crowd.ready_ns), remedy,
                    found.idle_ns < found.cpu_ns / 10
                        ? " Little time is lost to spinning, so expect the gain from more CPUs."
                        : "");
    /* Threads that only take turns lose little. The loss is in spinning for one that has no CPU. */
    if (crowd.entry)
        add_entry_finding(subject, crowd.entry, found.place, found.idle_ns / cpus, text);
    else
        add_finding(subject, NULL, found.idle_ns / cpus, text);
}

static struct times all_of_caller(const struct leaf *leaf, const struct frame *frame)
{
    (void)frame;
    return is_worker(leaf) ? (struct times){0} : leaf->times;
}

static struct times work_of_workers(const struct leaf *leaf, const struct frame *frame)
{
    (void)frame;
    return is_worker(leaf) ? leaf->times : (struct times){0};
}

/* Waking the others at a barrier is a system call, whereas waiting for them is spinning, yielding or sleep.
 */
static struct times overhead_of_caller(const struct leaf *leaf, const struct frame *frame)
{
    bool yields = frame->activities & ACTIVITY_SPINNING && frame->activities & ACTIVITY_RUNTIME;
    uint64_t ns = frame->activities & ACTIVITY_IDLING ? leaf->times.kernel.syscall_ns : leaf->times.cpu_ns;
    return (struct times){.cpu_ns = is_worker(leaf) || yields ? 0 : ns};
}

/* Returns the time in which the entry only manages its parallel regions, if that is much. With uneven work,
 * some thread is always working. With tiny regions, often none is. */
static uint64_t time_lost_to_regions(const struct subject *subject, const struct entry_row *row)
{
    const unsigned elsewhere = ACTIVITY_LOCKING | ACTIVITY_CALLBACK;
    uint64_t whole = row->cpu_ns + row->wait_ns;
    uint64_t in_runtime =
        times_sum(evidence_gather(subject, row, ACTIVITY_OPENMP, elsewhere, all_of_caller).times);
    if (!is_share(subject, in_runtime, whole, 0.3))
        return 0;
    uint64_t others_work =
        times_sum(evidence_gather(subject, row, 0, ACTIVITY_OPENMP | ACTIVITY_IDLING, work_of_workers).times);
    uint64_t overhead =
        evidence_gather(subject, row, ACTIVITY_OPENMP, elsewhere, overhead_of_caller).times.cpu_ns;
    /* The calling thread also waits, with nobody working, for a worker that is blocked or has no CPU. */
    uint64_t asleep =
        evidence_gather(subject, row, ACTIVITY_OPENMP, elsewhere, waiting_of_caller).times.wait_ns;
    uint64_t unexplained =
        clock_between(others_work + asleep + (row->worker_ns ? subject->profile->queued_ns : 0), in_runtime);
    return is_share(subject, unexplained, whole, 0.3) || is_share(subject, overhead, whole, 0.2)
               ? MAX(unexplained, overhead)
               : 0;
}

/* A region that ends its function is started by a jump, which leaves no frame. Its body always has a line. */
static uint32_t line_in_region(const struct subject *subject, const struct entry_row *row)
{
    const struct frames *frames = &subject->model->frames;
    uint32_t start = evidence_gather(subject, row, ACTIVITY_OPENMP, 0, all_of_caller).place, best = start;
    const struct entry_leaves *all = leaves_of(subject, row);
    uint64_t most_ns = 0;
    for (size_t i = 0; start != NONE && i < all->count; i++) {
        const struct frame *leaf = real_frame(subject, all->leaves[i]), *frame = leaf;
        while (frame->caller != NONE && !(frames_at(frames, frame->caller)->activities & ACTIVITY_OPENMP &&
                                          frame->owner == OWNER_USER))
            frame = frames_at(frames, frame->caller);
        if (frame->caller != NONE && frames_at(frames, frame->caller)->charged == start &&
            all->leaves[i]->times.cpu_ns > most_ns) {
            best = frame->charged;
            most_ns = all->leaves[i]->times.cpu_ns;
        }
    }
    return best;
}

void find_tiny_regions(const struct subject *subject)
{
    if (subject->crowding.threads)
        return;
    FOR_EACH_ENTRY (row, subject) {
        uint64_t ns = time_lost_to_regions(subject, row);
        bool is_own = ns && is_users_entry(subject, row);
        if (!ns || (!is_own && row->worker_ns < row->cpu_ns / 10))
            continue;
        uint32_t place = line_in_region(subject, row);
        const char *remedy = is_own ? "Make the outermost loop the parallel one, hand out larger chunks, or "
                                      "run a small loop without OpenMP."
                                    : "Pass more data in each call, or set OMP_NUM_THREADS=1.";
        add_entry_finding(
            subject, row, place, ns,
            text_format("The parallel regions of %s%s have too little work: at least %.0f%% of its time goes "
                        "into starting, sharing out and ending them. %s",
                        row->label, at_line(subject, place), percent(ns, row->cpu_ns + row->wait_ns), remedy))
            ->remedy = remedy;
    }
}

void find_worker_spin(const struct subject *subject)
{
    if (subject->crowding.threads)
        return;
    FOR_EACH_ENTRY (row, subject) {
        struct evidence idling = evidence_gather(subject, row, ACTIVITY_IDLING, ACTIVITY_LOCKING, NULL);
        uint64_t ns = idling.times.cpu_ns, whole = row->cpu_ns + row->worker_ns;
        if (!is_share(subject, ns, whole, 0.3) || !row->worker_ns || time_lost_to_regions(subject, row))
            continue;
        /* Fewer threads save an installed package time only where its calling thread is held up. */
        bool is_own = is_users_entry(subject, row);
        uint64_t held_up = times_sum(evidence_gather(subject, row, ACTIVITY_IDLING, 0, all_of_caller).times);
        if (!is_own && !is_share(subject, held_up, row->cpu_ns + row->wait_ns, 0.5))
            continue;
        const char *remedy =
            is_own ? "Share the work evenly and in larger pieces, or use fewer threads with OMP_NUM_THREADS."
                   : "Try fewer threads, with OMP_NUM_THREADS.";
        uint32_t place = line_in_region(subject, row);
        place = place == NONE ? idling.place : place;
        add_entry_finding(
            subject, row, place, as_delay(row, ns),
            text_format("The threads of %s spend %.0f%% of their CPU time spinning for lack of work%s. %s",
                        row->label, percent(ns, whole), at_line(subject, place), remedy))
            ->remedy = remedy;
    }
}

/* A lock that is free is taken with no system call, no sleep and no spinning. */
static struct times contended_time(const struct leaf *leaf, const struct frame *frame)
{
    if (frame->activities & ACTIVITY_TAKING_GLOBAL_LOCK)
        return (struct times){0};
    if (is_worker(leaf) && leaf->times.wait_ns)
        return leaf->times;
    if (!(frame->activities & ACTIVITY_LOCKING))
        return (struct times){0};
    return (struct times){frame->activities & ACTIVITY_SPINNING ? leaf->times.cpu_ns
                                                                : leaf->times.kernel.syscall_ns,
                          leaf->times.wait_ns,
                          {0}};
}

void find_lock_contention(const struct subject *subject)
{
    find_global_lock_contention(subject);
    FOR_EACH_ENTRY (row, subject) {
        if (!is_share(subject, row->worker_ns, row->cpu_ns, 0.05))
            continue;
        struct evidence found = evidence_gather(subject, row, 0, ACTIVITY_CALLBACK, contended_time);
        uint64_t ns = times_sum(found.times), whole = row->cpu_ns + row->worker_ns + found.times.wait_ns;
        if (!is_share(subject, ns, whole, 0.2) || !is_users_entry(subject, row))
            continue;
        /* Releasing a lock costs a system call too, but the place to name is where threads wait for it. */
        struct evidence blocked =
            evidence_gather(subject, row, 0, ACTIVITY_CALLBACK | ACTIVITY_UNLOCKING, contended_time);
        found = times_sum(blocked.times) ? blocked : found;
        add_entry_finding(
            subject, row, found.place,
            (uint64_t)(percent(ns, whole) / 100 * (double)(row->cpu_ns + row->wait_ns)),
            text_format(
                "The threads of %s spend %.0f%% of their time waiting for each other's lock, in %s%s. "
                "Give each thread its own data and combine the results at the end, or hold "
                "the lock for less of the work.",
                row->label, percent(ns, whole), found.called, at_line(subject, found.place)));
    }
}
