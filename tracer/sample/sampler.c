#include "tracer/sample/sampler.h"

#include "base/memory.h"
#include "tracer/sample/idle_threads.h"
#include "tracer/sample/looks.h"
#include "tracer/sample/sampler_state.h"
#include "tracer/sample/samples.h"
#include "tracer/sample/script_capture.h"

#include <sched.h>
#include <stdlib.h>

/* Each further thread adds this to the period. A sample costs mextop about 80 us, and a look at a sleeper 8
 * us. */
#define PERIOD_FOR_EACH_THREAD (200 * MICROSECOND)
#define PERIOD_FOR_EACH_SLEEPER (20 * MICROSECOND)

/* A late tick is as good as any other, unless we have just stopped the thread. Then our delay and the
 * thread's work begin together, and the start of that work is never seen. */
#define LATE MILLISECOND

/* A script stack that takes longer than this to read lengthens the period in proportion. At the default rate
 * the host then loses 1.5% of its time to the reading. */
#define SCRIPT_ALLOWANCE (30 * MICROSECOND)

enum {
    LOOKS_AT_A_NEW_THREAD = 5,
    SLOW_TICKS_FOR_A_NOTE = 50,
    TICKS_IN_MEAN = 8,
};

struct sampler *sampler_new(const struct tracer_options *options, struct resolver *resolver)
{
    struct sampler *sampler = memory_zeroed(sizeof *sampler);
    ticks_init(&sampler->ticks, options->rate_hz, options->is_rate_adaptive, clock_now());
    sampler->capture = capture_new(resolver);
    sampler->preempters = preempters_new();
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    preempters_free(sampler->preempters);
    capture_free(sampler->capture);
    ticks_done(&sampler->ticks);
    free(sampler->looks);
    free(sampler);
}

uint64_t sampler_next_tick(const struct sampler *sampler)
{
    return sampler->ticks.upcoming[0];
}

int sampler_news(const struct sampler *sampler)
{
    return preempters_news(sampler->preempters);
}

void sampler_reset(struct sampler *sampler)
{
    ticks_reset(&sampler->ticks, clock_now());
}

static bool is_between_calls(const struct tracees *tracees, const struct thread *thread)
{
    const struct address_space *space = thread->process->space;
    return space->layout->host && !thread_may_run_scripts(thread) && !tracees->options->whole_stacks &&
           !space->has_uncounted_entries && !thread->shared->may_be_in_old_call &&
           !counters_newest_call(&space->counters).entry &&
           counters_has_thread(&space->counters, thread->inner_tid);
}

/* This is a quarter of the cost of a look. */
static bool has_slept_on(struct thread *thread)
{
    struct sampling_state *sampling = &thread->sampling;
    struct thread_times times;
    return sampling->account.state == THREAD_BLOCKED && !sampling->sleep.is_wanted &&
           thread_files_times(&thread->files, &times) && times.runs == sampling->times.runs &&
           times.cpu_ns == sampling->times.cpu_ns &&
           !counters_calls_of_thread(&thread->process->space->counters, thread->inner_tid).entry;
}

static void consider(struct tracees *tracees, struct thread *thread, uint64_t due, uint64_t now)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    if (sampling->step)
        return;
    if (sampling->was_left_out)
        samples_catch_up(tracees, thread);
    /* A new thread counts from the last tick and not from its birth, since one that lives for less than a
     * tick stands for those like it that we miss. It also takes over what those left owing. */
    if (!sampling->account.last_look) {
        account_resume(&sampling->account, sampler->ticks.previous);
        sampling->account.cpu_owed_ns += thread->process->sampling.cpu_owed_ns;
        thread->process->sampling.cpu_owed_ns = 0;
        sampling->active_until = now + LOOKS_AT_A_NEW_THREAD * sampler->ticks.period;
    }
    if (thread->job_stopped) {
        account_resume(&sampling->account, now);
        return;
    }
    sampling->is_late |=
        sampling->account.state == THREAD_UNKNOWN && now > due + sampling->account.paused_ns + LATE;
    if (sampling->resumed_at >= due) {
        pass_over_tick(sampler, thread);
        return;
    }
    if (now < sampling->not_before)
        return;
    sampling->is_between_calls = is_between_calls(tracees, thread);
    if (sampling->is_between_calls && ++sampling->skipped_looks < LOOKS_FOR_ONE_BETWEEN_CALLS) {
        account_skip(&sampling->account, now);
        return;
    }
    sampling->skipped_looks = sampling->is_between_calls ? 0 : sampling->skipped_looks;
    sampler->sleeping_count += sampling->account.state == THREAD_BLOCKED;
    if (has_slept_on(thread)) {
        account_sleep_on(&sampling->account, now);
        return;
    }
    sampling->step = LOOK_DUE;
    *APPEND(sampler->looks, sampler->look_count) = thread;
}

static void limit_rate(struct tracees *tracees)
{
    struct sampler *sampler = tracees->sampler;
    size_t others = sampler->running_count ? sampler->running_count - 1 : 0;
    sampler->ticks.least_period =
        others * PERIOD_FOR_EACH_THREAD + sampler->sleeping_count * PERIOD_FOR_EACH_SLEEPER;
    sampler->running_count = sampler->sleeping_count = 0;
    /* A pool's new threads are all looked at for a few ticks, which is not worth a note. */
    if (sampler->ticks.least_period > sampler->ticks.asked_period &&
        ++sampler->slow_ticks == SLOW_TICKS_FOR_A_NOTE) {
        queue_warning(tracees->queue, "For a time, threads were sampled less often than asked, because many "
                                      "were running. Times are weighted to match.");
    }
}

static void allow_for_scripts(struct sampler *sampler)
{
    /* We may have lost the CPU during a reading, which says nothing about the stack. */
    uint64_t taken_ns = capture_take_script_cost(sampler->capture);
    uint64_t cost_ns = MIN(taken_ns, 2 * sampler->script_cost_ns + SCRIPT_ALLOWANCE);
    sampler->script_cost_ns += cost_ns / TICKS_IN_MEAN - sampler->script_cost_ns / TICKS_IN_MEAN;
    sampler->ticks.least_period =
        MAX(sampler->ticks.least_period,
            sampler->ticks.asked_period * sampler->script_cost_ns / SCRIPT_ALLOWANCE);
}

void sampler_tick(struct tracees *tracees)
{
    struct sampler *sampler = tracees->sampler;
    uint64_t now = clock_now(), due = sampler_next_tick(sampler);
    /* This follows the median, which a rare long delay does not move. */
    sampler->lateness += ((int64_t)(now - due) > sampler->lateness ? 1 : -1) * (int64_t)MICROSECOND;
    preempters_tell(sampler->preempters, LOOP_POLLS);
    sampler->cpu = sched_getcpu();
    sampler->shares_cpu = false;
    limit_rate(tracees);
    allow_for_scripts(sampler);
    ticks_advance(&sampler->ticks, now);
    looks_drop_finished(sampler);
    for (size_t i = 0; i < tracees->process_count; i++) {
        struct process *process = tracees->processes[i];
        bool is_wanted = process_is_sampled(tracees, process);
        if (is_wanted && process->sampling.revision != process->space->revision)
            ticks_hurry(&sampler->ticks, now);
        process->sampling.revision = process->space->revision;
        for (size_t j = 0; j < process->sampling.active_count; j++) {
            struct thread *thread = process->threads[j];
            if (is_wanted)
                consider(tracees, thread, due, now);
            else
                thread->sampling.was_left_out = true;
            bool is_running = is_wanted && thread->sampling.account.state == THREAD_RUNNING;
            sampler->running_count += is_running;
            sampler->shares_cpu |=
                is_running && (thread->sampling.cpu == sampler->cpu || thread->sampling.cpu < 0);
        }
    }
}

void sampler_rest(struct tracees *tracees)
{
    for (size_t i = 0; i < tracees->process_count; i++)
        if (process_is_sampled(tracees, tracees->processes[i]))
            idle_threads_update(tracees, tracees->sampler->capture, tracees->processes[i],
                                tracees->sampler->ticks.latest);
    looks_plan_preemptions(tracees);
}

void sampler_end_thread(struct tracees *tracees, struct thread *thread)
{
    thread->sampling.step = LOOK_NONE;
    looks_drop_finished(tracees->sampler);
    samples_settle(tracees, thread);
}
