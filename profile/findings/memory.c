#include "profile/findings/memory.h"

#include "profile/findings/evidence.h"
#include "profile/findings/script.h"

#include <string.h>

/* Another finding has the remedy for the memory that these use. */
enum {
    COPYING_ACTIVITIES = ACTIVITY_CALLBACK | ACTIVITY_COPYING | ACTIVITY_COERCING | ACTIVITY_IMPORTING |
                         ACTIVITY_APPENDING | ACTIVITY_RESIZING
};

void find_growth_by_copy(const struct subject *subject)
{
    FOR_EACH_ENTRY (row, subject) {
        uint64_t whole = row->cpu_ns + row->worker_ns;
        struct evidence found = evidence_gather(subject, row, ACTIVITY_APPENDING, ACTIVITY_CALLBACK, NULL);
        /* Healthy code resizes too, once or by doubling, but that takes no more time than filling the array.
         */
        if (!is_share(subject, found.times.cpu_ns, whole, 0.25)) {
            found = evidence_gather(subject, row, ACTIVITY_RESIZING, ACTIVITY_CALLBACK, NULL);
            if (!is_share(subject, found.times.cpu_ns, whole, 0.8))
                continue;
        }
        const char *remedy = strcmp(found.called, "std::vector::reserve") == 0
                                 ? "Call reserve once, before the loop, or not at all."
                                 : "Give the array its final size in one step, or work in a container that "
                                   "keeps spare room, such as std::vector.";
        if (is_users_entry(subject, row))
            add_entry_finding(
                subject, row, found.place, as_delay(row, found.times.cpu_ns),
                text_format("%s spends %.0f%% of its time changing the size of an array%s, which copies all "
                            "of it each time. %s",
                            row->label, percent(found.times.cpu_ns, whole), at_line(subject, found.place),
                            remedy));
    }
}

void find_gc_pressure(const struct subject *subject)
{
    const struct host *host = subject->model->host;
    FOR_EACH_ENTRY (row, subject) {
        struct evidence found =
            evidence_gather(subject, row, ACTIVITY_COLLECTING, COPYING_ACTIVITIES | ACTIVITY_RAISING, NULL);
        uint64_t ns = found.times.cpu_ns, whole = row->cpu_ns + row->wait_ns;
        /* One collection falls on whichever call comes next, and says little about it. */
        if (host && host->collector && is_share(subject, ns, whole, 0.25) &&
            ns > in_each_task(subject, 100 * MILLISECOND) && is_users_entry(subject, row))
            add_entry_finding(
                subject, row, found.place, ns,
                text_format("%s spends %.0f%% of its time in %s, set off by what it allocates%s. %s",
                            row->label, percent(ns, whole), host->collector->job,
                            at_line(subject, found.place), host->collector->advice));
    }
    find_gc_pressure_in_script(subject);
}

/* The allocator's system calls hand the pages back, so that they fault again. */
static struct times paging_time(const struct leaf *leaf, const struct frame *frame)
{
    struct kernel_time time = {frame->activities & ACTIVITY_ALLOCATING ? leaf->times.kernel.syscall_ns : 0,
                               leaf->times.kernel.fault_ns};
    return (struct times){.cpu_ns = kernel_time_sum(time), .kernel = time};
}

/* Memory that is touched once must fault once. Only more faults than it has pages can be avoided. */
static bool faults_again(const struct model *model)
{
    enum {
        PAGE = 4096
    };
    uint64_t faults = 0, resident_bytes = 0;
    for (size_t i = 0; i < model->threads.count; i++) {
        const struct model_thread *thread = table_row(&model->threads, i);
        faults += thread->first_in_call ? thread->faults : 0;
    }
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct model_process *process = table_row(&model->processes, i);
        resident_bytes += process->calls ? process->peak_resident_bytes : 0;
    }
    return resident_bytes && faults > 2 * (resident_bytes / PAGE);
}

void find_page_faults(const struct subject *subject)
{
    FOR_EACH_ENTRY (row, subject) {
        uint64_t whole = row->cpu_ns + row->worker_ns;
        if (!is_share(subject, leaves_of(subject, row)->fault_ns, whole, 0.05))
            continue;
        struct evidence found = evidence_gather(subject, row, 0, COPYING_ACTIVITIES, paging_time);
        uint64_t ns = found.times.cpu_ns;
        if (!is_share(subject, ns, whole, 0.3) || !is_share(subject, found.times.kernel.fault_ns, ns, 0.3) ||
            (row->calls < in_each_task(subject, 3) && !faults_again(subject->model)) ||
            !is_users_entry(subject, row))
            continue;
        add_entry_finding(
            subject, row, found.place, as_delay(row, ns),
            text_format(
                "%s spends %.0f%% of its time on page faults%s%s. The kernel must map and clear "
                "fresh memory each time. Allocate temporary or growing buffers only once, or have malloc "
                "keep what is freed: set MALLOC_MMAP_MAX_=0 and MALLOC_TRIM_THRESHOLD_=4000000000.",
                row->label, percent(ns, whole), found.place == NONE ? "" : ", above all",
                at_line(subject, found.place)));
    }
}
