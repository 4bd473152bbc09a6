#include "profile/findings/accuracy.h"

#include "base/memory.h"

#include <math.h>

/* The kernel's figures for a thread come ten times a second, so they lag while the run goes on. */
#define LAG_OF_CLOCKS (200 * MILLISECOND)

/* System time is sampled too. One of the kernel's samples and one of ours stand for up to this together. */
#define SAMPLE_WEIGHTS (15 * MILLISECOND)

static bool can_be_checked(const struct subject *subject)
{
    return subject->profile->is_whole && subject->profile->in_scope && !subject->model->lost_samples;
}

static struct thread_row sum_threads(const struct subject *subject, uint64_t *lag_ns)
{
    const struct profile *profile = subject->profile;
    struct thread_row sum = {0};
    *lag_ns = 0;
    for (const struct thread_row *row = profile->threads; row < profile->threads + profile->thread_count;
         row++) {
        sum.thread.cpu_ns += row->thread.cpu_ns;
        sum.thread.system_ns += row->thread.system_ns;
        sum.thread.paused_ns += row->thread.paused_ns;
        sum.seen_ns += row->seen_ns;
        sum.seen_in_kernel_ns += row->seen_in_kernel_ns;
        sum.seen_returning_ns += row->seen_returning_ns;
        bool is_settled = subject->model->ended && !subject->model->is_cut_short && !subject->model->reset_at;
        *lag_ns += is_settled ? 0 : MIN(row->thread.cpu_ns + row->seen_ns, LAG_OF_CLOCKS);
    }
    return sum;
}

void warn_about_missed_time(const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    uint64_t lag_ns;
    struct thread_row sum = sum_threads(subject, &lag_ns);
    uint64_t counted = sum.thread.cpu_ns,
             tolerance = MAX(counted / 10, in_each_task(subject, 150 * MILLISECOND)) + lag_ns;
    if (!can_be_checked(subject))
        return;
    if (MAX(counted, sum.seen_ns) - MIN(counted, sum.seen_ns) > tolerance)
        add_note(
            subject,
            text_format("The samples show %.2f s of CPU time, but the kernel counted %.2f s. Some "
                        "functions' times are too %s. Counts and call times are exact.",
                        clock_seconds(sum.seen_ns), clock_seconds(counted),
                        sum.seen_ns < counted ? "low, most likely those that run in short bursts" : "high"));
    else if (profile->unseen_ns > MAX(profile->cpu_ns / 10, in_each_task(subject, 50 * MILLISECOND)))
        add_note(subject,
                 text_format("%.0f%% of the CPU time in scope came in bursts that no sample met. It counts "
                             "for its entries, but is in no function's row.",
                             percent(profile->unseen_ns, profile->cpu_ns)));
}

void warn_about_late_samples(const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    if (profile->is_whole &&
        profile->late_ns > MAX(profile->cpu_ns / 10, in_each_task(subject, 50 * MILLISECOND)))
        add_note(
            subject,
            text_format("For %.0f%% of the CPU time in scope, the samples came late, because mextop had to "
                        "wait for a CPU. Code that runs just after a breakpoint, a new thread or a new "
                        "library may have too small a share. A less busy machine gives truer shares.",
                        percent(profile->late_ns, profile->cpu_ns)));
}

/* System time leaves out the way into the kernel and back, which is up to a third of a page fault. It
 * includes the kernel's work for our own stops. */
void warn_about_kernel_bias(const struct subject *subject)
{
    uint64_t lag_ns;
    struct thread_row sum = sum_threads(subject, &lag_ns);
    uint64_t system = sum.thread.system_ns, seen = sum.seen_in_kernel_ns, cpu = sum.thread.cpu_ns;
    uint64_t noise =
        (uint64_t)(3 * sqrt((double)MAX(system, seen) * (double)in_each_task(subject, SAMPLE_WEIGHTS))) +
        cpu / 20 + lag_ns;
    bool is_high = seen - sum.seen_returning_ns > system + system / 2 + noise;
    bool is_low = system > seen + clock_between(sum.seen_ns, cpu) + sum.thread.paused_ns + cpu / 20 + noise;
    if (can_be_checked(subject) && !subject->model->lacks_kernel_time && (is_high || is_low))
        add_note(subject,
                 text_format(
                     "The samples put %.0f%% of the CPU time in system calls and page faults, but the kernel "
                     "counted %.0f%%. The shares of the lines that cause them are too %s",
                     percent(seen, sum.seen_ns), percent(system, cpu),
                     is_high ? "high. This happens when mextop cannot run on the host's CPUs: start it in "
                               "the same job step, container or cpuset."
                             : "low."));
}

void warn_about_overhead(const struct subject *subject)
{
    const struct run_settings *settings = subject->model->settings;
    const struct profile *profile = subject->profile;
    const struct entry_row *worst = NULL;
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count; row++)
        if (row->overhead_ns > row->self_ns / 10 && (!worst || row->overhead_ns > worst->overhead_ns))
            worst = row;
    if (!profile->is_whole || !worst || worst->overhead_ns < in_each_task(subject, 50 * MILLISECOND))
        return;
    const char *cause = settings->heap ? "--heap" : settings->callers ? "--callers" : NULL;
    AUTO_FREE char *advice =
        cause ? text_format(" For true call times, run without %s.", cause) : text_copy("");
    add_note(subject,
             text_format("About %.0f%% of the time of %s is mextop's own cost, for %s. That time is in no "
                         "function's row.%s",
                         percent(worst->overhead_ns, worst->self_ns), worst->label, cause ?: "counting calls",
                         advice));
}

static const char *cause_of_gap(const struct subject *subject, uint64_t gap)
{
    const struct profile *profile = subject->profile;
    if (subject->model->lacks_kernel_time)
        return "the machine had no CPU free for it, or the host was stopped";
    /* A stop costs the thread a few times as long as the tracer spends on it. */
    if (profile->paused_ns > MAX(gap, profile->queued_ns) / 4)
        return "mextop kept it stopped, for breakpoints, signals, new threads or new libraries";
    return profile->queued_ns > gap / 2 ? "the machine had no CPU free for it"
                                        : "the host was stopped, or this virtual machine was given no CPU";
}

/* This warns only where there are samples enough, and calls long enough, for the gap to have no other cause.
 */
void warn_about_queueing(const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count;
         row++) {
        uint64_t gap = clock_between(row->cpu_ns + row->wait_ns + row->overhead_ns, row->self_ns);
        if (can_be_checked(subject) && gap > row->self_ns / 3 &&
            clock_seconds(gap) * subject->model->settings->rate_hz > (double)in_each_task(subject, 500) &&
            row->self_ns > row->calls * MILLISECOND)
            add_entry_warning(
                subject, row, cause_of_gap(subject, gap),
                text_format("For about %.0f%% of its time, %s was neither running nor blocked: %s. "
                            "That time is in no function's row.",
                            percent(gap, row->self_ns), row->label, cause_of_gap(subject, gap)));
    }
}
