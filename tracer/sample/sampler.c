#include "tracer/sample/sampler.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/sample/capture.h"
#include "wire/gpu.h"

#include <stdlib.h>
#include <string.h>

/* A thread that used under 0.5% of a CPU over a window is left alone until the process's clock shows CPU
 * time that the others do not explain. */
#define WINDOW (250 * MILLISECOND)
#define BUSY_IN_WINDOW (WINDOW / 200)
#define WORTH_A_SWEEP MILLISECOND
#define WORTH_REPORTING (100 * MICROSECOND)

/* A pool's new threads have hardly run, and need not be looked at for a whole window. */
enum {
    LOOKS_AT_A_NEW_SLEEPER = 5
};

/* Each further thread adds this to the period. A sample costs mextop about 80 us, and a look at a sleeper 8
 * us. */
#define PERIOD_FOR_EACH_THREAD (200 * MICROSECOND)
#define PERIOD_FOR_EACH_SLEEPER (20 * MICROSECOND)

/* A thread whose stack takes long to read is sampled less often, so that it loses at most one part in this
 * many. */
#define PAUSE_SHARE 25
#define SHORT_PAUSE (60 * MICROSECOND)

/* A thread cannot stop while we spin on its CPU. After a few such stops we sleep instead, for a while. */
enum {
    SLOW_STOPS_TO_GIVE_UP = 3,
    SLOW_STOPS_TO_RETRY = 20
};

/* The channel shows without a stop that an interpreter's thread is between calls, which is nearly always
 * the host's own time. Only one such look in this many stops it, and stands for the others too. */
enum {
    LOOKS_FOR_A_STOP_BETWEEN_CALLS = 4
};

/* A thread that we resume on our own CPU may keep it for a scheduler's turn. If that ends with the thread
 * going to sleep, the ticks that fell due meanwhile have missed its work. Once that happens a few times,
 * the ticks are spaced wider than such a turn for a while, so that none is late. */
#define LOST_THE_CPU (300 * MICROSECOND)
#define PERIOD_ON_SHARED_CPU (10 * MILLISECOND)
#define SHARED_CPU_SPELL (3 * SECOND)
enum {
    MISSES_IN_WINDOW = 4
};

struct sampler {
    uint64_t asked_period, period;
    uint64_t last_tick, next_tick, window_end;
    uint64_t captured, shared_cpu_until;
    unsigned misses;
    uint64_t random;
    struct capture *capture;
    struct raw_sample *pending;
    struct thread **runners; /* These threads were running at the last look. */
    size_t runner_count;
    pid_t *prompt;
    size_t prompt_count, running_count, sleeping_count;
    bool slowdown_noted;
};

struct sampler *sampler_new(unsigned rate_hz, struct resolver *resolver)
{
    struct sampler *sampler = memory_zeroed(sizeof *sampler);
    uint64_t now = clock_now();
    sampler->asked_period = sampler->period = rate_hz ? SECOND / rate_hz : 0;
    sampler->next_tick = rate_hz ? now : UINT64_MAX;
    sampler->last_tick = now;
    sampler->window_end = now + WINDOW;
    sampler->random = now;
    sampler->capture = capture_new(resolver);
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    capture_free(sampler->capture);
    free(sampler->runners);
    free(sampler->prompt);
    free(sampler);
}

uint64_t sampler_next_tick(const struct sampler *sampler)
{
    return sampler->next_tick;
}

/* A sample stands for the time since the last look. Weighing it by CPU time instead would favour the end
 * of each burst of a thread that often sleeps. `measured` bounds it after a long gap. */
static uint64_t weigh(const struct sampler *sampler, uint64_t interval, uint64_t measured)
{
    return MIN(interval, measured + 2 * sampler->period);
}

static void sample_sleeper(struct tracees *tracees, struct thread *thread,
                           const struct thread_activity *activity, uint64_t now)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    struct thread_times growth = thread_advance_times(thread);
    uint64_t interval = clock_between(sampling->last_look, now);
    sampling->last_look = now;
    sampling->unseen_cpu_ns = 0;

    struct raw_sample *sample = capture_begin(sampler->capture, thread, now);
    struct stop stop;
    if ((!sample->own.entry && !sample->seek_uncounted_call) || stop_peek(thread->tid, &stop))
        return;
    sample->flags |= SAMPLE_WAITING;
    sample->wall_ns = interval;
    sample->weight_ns = weigh(sampler, interval, clock_between(growth.cpu_ns + growth.queued_ns, interval));
    sample->weight_ns += sampling->owed_wait_ns;
    sample->wall_ns += sampling->owed_wait_ns;
    sampling->owed_wait_ns = 0;
    if (sampling->sleep.sp == activity->sp && sampling->sleep.pc == activity->pc &&
        sampling->sleep.runs == sampling->times.runs) {
        sample->stack = RAW_SAME_SLEEP;
        capture_submit(sampler->capture, tracees->queue);
        return;
    }

    capture_stack(sampler->capture, tracees, thread, arch_registers_at(activity->pc, activity->sp), true);
    struct thread_times after = sampling->times;
    thread_files_times(&thread->files, &after);
    if (after.runs != sampling->times.runs) {
        sampling->owed_wait_ns = sample->weight_ns;
    } else if (capture_submit(sampler->capture, tracees->queue)) {
        sampling->sleep.sp = activity->sp;
        sampling->sleep.pc = activity->pc;
        sampling->sleep.runs = after.runs;
    }
}

static bool is_between_calls(const struct tracees *tracees, const struct thread *thread)
{
    const struct address_space *space = thread->process->space;
    return space->layout->host && !tracees->options->whole_stacks && !space->has_uncounted_entries &&
           !thread->shared->may_be_in_old_call && counters_has_thread(&space->counters, thread->inner_tid) &&
           !counters_newest_call(&space->counters).entry;
}

static void spare_a_stop(struct tracees *tracees, struct thread *thread, uint64_t now)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    struct thread_times growth = thread_advance_times(thread);
    sampling->spared_ns +=
        weigh(sampler, clock_between(sampling->last_look, now), growth.cpu_ns + growth.queued_ns);
    sampling->spared_stops++;
    sampling->last_look = now;
    capture_begin(sampler->capture, thread, now);
    capture_submit(sampler->capture, tracees->queue);
}

static void ask_for_sample(struct sampler *sampler, struct thread *thread)
{
    struct sampling_state *sampling = &thread->sampling;
    thread_request_stop(thread);
    sampling->wants_sample = true;
    sampler->running_count++;
    if (sampling->slow_stops < SLOW_STOPS_TO_GIVE_UP)
        *APPEND(sampler->prompt, sampler->prompt_count) = thread->tid;
    sampling->slow_stops =
        sampling->slow_stops < SLOW_STOPS_TO_RETRY ? sampling->slow_stops + 1 : SLOW_STOPS_TO_GIVE_UP - 1;
}

static bool is_unused(const struct thread *thread)
{
    const struct address_space *space = thread->process->space;
    return thread->sampling.looks_asleep >= LOOKS_AT_A_NEW_SLEEPER &&
           thread->sampling.times.cpu_ns < BUSY_IN_WINDOW && !thread->shared->in_uncounted_call &&
           !space->has_uncounted_entries && !counters_has_thread(&space->counters, thread->inner_tid);
}

static void look_at(struct tracees *tracees, struct thread *thread, uint64_t now)
{
    struct sampling_state *sampling = &thread->sampling;
    /* A new thread counts from the last tick and not from its birth, since one that lives for less than a
     * tick stands for those like it that we miss. */
    if (!sampling->last_look)
        sampling->last_look = tracees->sampler->last_tick;
    if (thread->job_stopped)
        sampling->last_look = now;
    if (thread->job_stopped || sampling->wants_sample || now < sampling->not_before)
        return;
    sampling->owes_spared_time = is_between_calls(tracees, thread);
    bool spared = sampling->owes_spared_time && sampling->spared_stops + 1 < LOOKS_FOR_A_STOP_BETWEEN_CALLS;
    if (!spared && sampling->last_copy.end && sampling->slow_stops < SLOW_STOPS_TO_GIVE_UP)
        capture_rehearse(tracees->sampler->capture, thread);

    /* This comes last and is acted on at once, since a thread that blocks before our request is disturbed by
     * it. */
    struct thread_activity activity = thread_files_activity(&thread->files);
    sampling->looks_asleep = activity.state == ACTIVITY_BLOCKED ? sampling->looks_asleep + 1 : 0;
    if (activity.is_waking) {
        sampling->last_look = now; /* This time is neither work nor waiting. */
    } else if (activity.state == ACTIVITY_RUNNING && !spared) {
        ask_for_sample(tracees->sampler, thread);
    } else if (activity.state == ACTIVITY_RUNNING) {
        spare_a_stop(tracees, thread, now);
    } else if (activity.state == ACTIVITY_BLOCKED) {
        if (sampling->took_our_cpu && ++tracees->sampler->misses >= MISSES_IN_WINDOW)
            tracees->sampler->shared_cpu_until = now + SHARED_CPU_SPELL;
        sampling->took_our_cpu = false;
        sampling->last_copy.end = 0;
        sample_sleeper(tracees, thread, &activity, now);
        tracees->sampler->sleeping_count += sampling->times.cpu_ns >= BUSY_IN_WINDOW;
        if (is_unused(thread))
            sampling->active = false;
    }
}

static bool is_ours(const struct thread *thread)
{
    return thread->process->announced_gpu_agent && strcmp(thread->name, GPU_THREAD_NAME) == 0;
}

static void report_unseen_time(struct tracees *tracees, struct thread *thread, uint64_t now)
{
    struct raw_sample *sample = capture_begin(tracees->sampler->capture, thread, now);
    sample->flags |= SAMPLE_UNSEEN;
    sample->weight_ns = thread->sampling.unseen_cpu_ns;
    thread->sampling.unseen_cpu_ns = 0;
    capture_submit(tracees->sampler->capture, tracees->queue);
}

static void check_idle_thread(struct tracees *tracees, struct thread *thread, uint64_t now)
{
    struct sampling_state *sampling = &thread->sampling;
    struct thread_times growth = thread_advance_times(thread);
    if ((!growth.cpu_ns && !growth.runs) || is_ours(thread))
        return;
    sampling->unseen_cpu_ns += growth.cpu_ns;
    sampling->last_look = now;
    bool running = thread_files_activity(&thread->files).state == ACTIVITY_RUNNING;
    /* With no probe to say so, only the thread's stack shows that it went to sleep inside a call. */
    sampling->active =
        running || sampling->window_cpu_ns >= BUSY_IN_WINDOW || thread->process->space->has_uncounted_entries;
    if (!running && sampling->unseen_cpu_ns >= (sampling->active ? 1 : WORTH_REPORTING))
        report_unseen_time(tracees, thread, now);
}

static uint64_t read_cpu_clock(const struct process *process)
{
    struct timespec time;
    return process->has_cpu_clock && clock_gettime(process->cpu_clock, &time) == 0 ? clock_from_timespec(time)
                                                                                   : UINT64_MAX;
}

/* The clock is a tick old when it is compared, so that the running threads' own times have caught up. */
static void look_for_woken_threads(struct tracees *tracees, struct process *process, uint64_t now,
                                   bool window_ends)
{
    uint64_t unexplained = clock_between(process->explained_ns, process->clock_ns);
    if ((unexplained >= WORTH_A_SWEEP && now >= process->next_sweep) ||
        (window_ends && (unexplained || process->space->has_uncounted_entries))) {
        uint64_t floor = process->clock_ns == UINT64_MAX ? 0 : process->clock_ns;
        for (size_t i = 0; i < process->thread_count; i++)
            if (!process->threads[i]->sampling.active)
                check_idle_thread(tracees, process->threads[i], now);
        process->explained_ns = MAX(process->explained_ns, floor);
        process->next_sweep = now + (clock_now() - now) * PAUSE_SHARE;
    }
    process->clock_ns = read_cpu_clock(process);
}

static void sample_process(struct tracees *tracees, struct process *process, uint64_t now, bool window_ends)
{
    bool has_idle_threads = false;
    for (size_t i = 0; i < process->thread_count; i++) {
        struct thread *thread = process->threads[i];
        struct sampling_state *sampling = &thread->sampling;
        if (window_ends) {
            sampling->active &= sampling->window_cpu_ns >= BUSY_IN_WINDOW ||
                                thread->shared->in_uncounted_call || sampling->wants_sample;
            sampling->window_cpu_ns = 0;
        }
        if (!sampling->active && counters_has_thread(&process->space->counters, thread->inner_tid)) {
            sampling->active = true;
            sampling->last_look = MAX(sampling->last_look, now - tracees->sampler->period);
        }
        has_idle_threads |= !sampling->active;
    }
    if (has_idle_threads)
        look_for_woken_threads(tracees, process, now, window_ends);
    for (size_t i = 0; i < process->thread_count; i++) {
        struct thread *thread = process->threads[i];
        if (!thread->sampling.active || is_ours(thread))
            continue;
        if (thread->sampling.looks_asleep || !thread->sampling.last_look)
            look_at(tracees, thread, now);
        else
            *APPEND(tracees->sampler->runners, tracees->sampler->runner_count) = thread;
    }
}

/* Compilers and a host's other helpers are not sampled. */
static void pass_over(struct process *process)
{
    for (size_t i = 0; i < process->thread_count; i++)
        process->threads[i]->sampling.last_look = 0;
}

static void plan_next_tick(struct tracees *tracees, uint64_t now)
{
    struct sampler *sampler = tracees->sampler;
    size_t others = sampler->running_count ? sampler->running_count - 1 : 0;
    sampler->period = MAX(sampler->asked_period, others * PERIOD_FOR_EACH_THREAD +
                                                     sampler->sleeping_count * PERIOD_FOR_EACH_SLEEPER);
    if (now < sampler->shared_cpu_until)
        sampler->period = MAX(sampler->period, PERIOD_ON_SHARED_CPU);
    if (sampler->period > sampler->asked_period && !sampler->slowdown_noted) {
        sampler->slowdown_noted = true;
        queue_warning(tracees->queue,
                      "For a time, threads were sampled less often than asked, because many were running or "
                      "mextop had to share their CPUs. Times are weighted to match.");
    }
    /* Jitter keeps the samples out of step with a host that works in cycles. */
    sampler->random = sampler->random * UINT64_C(6364136223846793005) + 1;
    uint64_t gap = sampler->period / 2 + ((sampler->random >> 48) * sampler->period >> 16);
    sampler->next_tick = MAX(sampler->next_tick + gap, now + gap / 2);
}

pid_t *sampler_tick(struct tracees *tracees, size_t *count)
{
    struct sampler *sampler = tracees->sampler;
    uint64_t now = clock_now();
    bool window_ends = now >= sampler->window_end;
    if (window_ends) {
        sampler->window_end = now + WINDOW;
        sampler->misses = 0;
    }
    sampler->running_count = sampler->sleeping_count = sampler->runner_count = sampler->prompt_count = 0;
    for (size_t i = 0; i < tracees->process_count; i++) {
        struct process *process = tracees->processes[i];
        /* If the loader has no hook, only a sample's stop can find that the process has become of
         * interest. */
        if (tracees->has_interest && !process->announced_interest && !process->space->sync.waits_for_a_stop &&
            process->pid != tracees->root)
            pass_over(process);
        else if (process->arguments)
            sample_process(tracees, process, now, window_ends);
    }
    /* These come last, since a stopped thread waits until all have been looked at. */
    for (size_t i = 0; i < sampler->runner_count; i++)
        look_at(tracees, sampler->runners[i], now);
    sampler->last_tick = now;
    plan_next_tick(tracees, clock_now());
    *count = sampler->prompt_count;
    return sampler->prompt;
}

void sampler_capture(struct tracees *tracees, struct thread *thread, const registers *values)
{
    struct sampler *sampler = tracees->sampler;
    sampler->pending = capture_begin(sampler->capture, thread, clock_now());
    capture_stack(sampler->capture, tracees, thread, *values, false);
    sampler->captured = clock_now();
}

void sampler_submit(struct tracees *tracees, struct thread *thread)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    struct raw_sample *sample = sampler->pending;
    uint64_t now = sampler->captured, pause = now - sample->time;
    sampling->took_our_cpu = clock_now() - now > LOST_THE_CPU;
    struct thread_times growth = thread_advance_times(thread);
    sample->wall_ns = clock_between(sampling->last_look, now);

    /* Time spent queueing for a CPU is neither work nor waiting. */
    uint64_t ready = growth.cpu_ns + growth.queued_ns;
    uint64_t weight = weigh(sampler, clock_between(sampling->last_look, sample->time), ready);
    if (sampling->owes_spared_time) {
        weight += sampling->spared_ns;
        sampling->spared_ns = sampling->spared_stops = 0;
    }
    if (growth.queued_ns)
        weight = (uint64_t)((double)weight * (double)growth.cpu_ns / (double)ready);
    sample->weight_ns = weight + sampling->unseen_cpu_ns;
    capture_submit(sampler->capture, tracees->queue);

    sampling->last_copy =
        sample->stack == RAW_COPY
            ? (struct address_range){sample->view.copy_start, sample->view.copy_start + sample->data_size}
            : (struct address_range){0};
    sampling->unseen_cpu_ns = 0;
    sampling->last_look = now;
    sampling->not_before =
        sample->stack == RAW_FRAMES && pause > SHORT_PAUSE ? now + MIN(pause, MILLISECOND) * PAUSE_SHARE : 0;
}

void sampler_capture_crash(struct tracees *tracees, struct thread *thread, const registers *values,
                           int signal)
{
    struct capture *capture = tracees->sampler->capture;
    capture_begin(capture, thread, clock_now())->crash_signal = signal;
    capture_stack(capture, tracees, thread, *values, false);
    capture_submit(capture, tracees->queue);
}
