#include "tracer/sample/sampler.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/sample/idle_threads.h"
#include "tracer/sample/preempter.h"
#include "tracer/sample/ticks.h"

#include <sched.h>
#include <stdlib.h>

/* Each further thread adds this to the period. A sample costs mextop about 80 us, and a look at a sleeper 8
 * us. */
#define PERIOD_FOR_EACH_THREAD (200 * MICROSECOND)
#define PERIOD_FOR_EACH_SLEEPER (20 * MICROSECOND)

/* Going to sleep and being woken would double the pause of a thread, and can take milliseconds on a busy
 * virtual machine. So we spin for a stop or a preempter first, but only briefly on a CPU that the host wants
 * too. */
#define SHORT_POLL (70 * MICROSECOND)
#define LONG_POLL (3 * PREEMPTER_NAP)

/* The wait loop serves one preempter after another, about this far apart. */
#define BETWEEN_PREEMPTERS (30 * MICROSECOND)

/* A preempter gets no CPU beside a real-time thread, for one. */
#define PATIENCE_WITH_PREEMPTER (20 * MILLISECOND)

/* A thread whose stack takes long to read is sampled less often, so that it loses at most one part in this
 * many. */
#define PAUSE_SHARE 25
#define SHORT_PAUSE (60 * MICROSECOND)

enum {
    /* A preempter costs the host a further switch, and only a stop at a kernel exit can have been drawn
     * there. After each such stop this many are made with a preempter, which bounds the bias at half a point.
     */
    PREEMPTIONS_AFTER_KERNEL_EXIT = 200,
    /* The channel shows without a stop that an interpreter's thread is between calls, which is nearly always
     * the host's own time. Only one such look in this many is made, and stands for the others too. */
    LOOKS_FOR_ONE_BETWEEN_CALLS = TICKS_PLANNED,
    LOOKS_AT_A_NEW_THREAD = 5,
    SLOW_TICKS_FOR_A_NOTE = 50,
    PERIODS_FOR_A_SPEED = 12, /* Measuring a CPU's speed costs its thread about half a sample. */
};

struct sampler {
    struct ticks ticks;
    struct capture *capture;
    struct preempters *preempters;
    int cpu;               /* The wait loop last woke on this CPU. */
    int64_t lateness;      /* It usually wakes this long after a tick. */
    struct thread **looks; /* These threads' looks are under way. */
    size_t look_count;
    uint64_t poll_ns;
    bool has_new_tick;
    struct raw_sample *pending; /* This has been captured, and has yet to be submitted. */
    bool is_weighed;
    size_t running_count, sleeping_count;
    uint64_t slow_ticks;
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

/* Reads the thread's clocks, and gives the sample its weight. Returns how the clocks have grown. */
static struct thread_times weigh(struct sampler *sampler, struct thread *thread, struct raw_sample *sample)
{
    struct sampling_state *sampling = &thread->sampling;
    struct look look = {.time = sample->time,
                        .period = sampler->ticks.period,
                        .state = sample->flags & SAMPLE_WAITING ? THREAD_BLOCKED : THREAD_RUNNING,
                        .growth = thread_advance_times(thread),
                        .stands_for_skipped = sampling->is_between_calls};
    sample->wall_ns = clock_between(sampling->account.last_look, look.time);
    sample->weight_ns = account_weigh(&sampling->account, &look);
    sample->flags |= sampler->ticks.is_relaxed ? SAMPLE_AT_LOW_RATE : 0;
    idle_threads_note_work(thread, look.growth.cpu_ns, look.time);
    return look.growth;
}

static void submit(struct tracees *tracees, struct thread *thread, const struct raw_sample *sample)
{
    struct sampler *sampler = tracees->sampler;
    uint32_t entry = sample->own.entry ?: sample->other.entry;
    sampler->ticks.last_work = sample->time;
    /* Only the reporter finds out which entry with no probe a sample is of. */
    if (thread->process->space->has_uncounted_entries)
        ticks_hurry(&sampler->ticks, sample->time);
    else if (entry || !sample->is_host_time)
        ticks_note_sample(&sampler->ticks, entry, sample->time);
    capture_submit(sampler->capture, tracees->queue);
}

static void write_off(struct tracees *tracees, struct thread *thread)
{
    thread->sampling.unseen_ns +=
        account_write_off(&thread->sampling.account, tracees->sampler->ticks.period);
    if (thread->sampling.unseen_ns)
        capture_unseen_time(tracees->sampler->capture, tracees, thread);
}

static void sample_sleeper(struct tracees *tracees, struct thread *thread,
                           const struct thread_activity *activity)
{
    struct sampler *sampler = tracees->sampler;
    struct raw_sample *sample = capture_begin(sampler->capture, thread, clock_now());
    bool is_wanted = sample->own.entry || sample->seek_uncounted_call;
    sample->flags |= SAMPLE_WAITING;
    weigh(sampler, thread, sample);
    thread->sampling.last_copy.end = 0;
    sampler->sleeping_count++;
    sample->wall_ns += thread->sampling.sleep.missed_ns;
    thread->sampling.sleep.missed_ns = 0;
    if (is_wanted && capture_sleep(sampler->capture, tracees, thread, activity)) {
        submit(tracees, thread, sample);
    } else if (is_wanted) {
        thread->sampling.account.wait_owed_ns += (int64_t)sample->weight_ns;
        thread->sampling.sleep.missed_ns = sample->wall_ns;
    }
    write_off(tracees, thread);
}

/* The tick fell while the thread stood still for us, so it stands for no time of the host's. Taking the
 * sample late would favour the code that follows our stops. */
static void void_tick(const struct sampler *sampler, struct thread *thread)
{
    struct time_account *account = &thread->sampling.account;
    account->last_look = MAX(account->last_look, sampler->ticks.latest);
}

/* What is seen is acted on at once, since a thread that blocks before our request is disturbed by it. */
static void look_at(struct tracees *tracees, struct thread *thread)
{
    struct sampling_state *sampling = &thread->sampling;
    struct thread_activity activity = thread_files_activity(&thread->files);
    struct stop stop;
    sampling->step = LOOK_NONE;
    if (activity.state == ACTIVITY_RUNNING && !activity.is_waking) {
        thread_request_stop(thread);
        sampling->step = LOOK_AWAITS_STOP;
        /* A thread cannot stop while we spin on its CPU. */
        sampling->poll_until =
            sampling->cpu == tracees->sampler->cpu ? 0 : clock_now() + tracees->sampler->poll_ns;
    } else if (activity.state == ACTIVITY_BLOCKED && !stop_peek(thread->tid, &stop)) {
        sample_sleeper(tracees, thread, &activity);
    } else {
        void_tick(tracees->sampler, thread);
    }
}

static bool needs_preempter(const struct sampler *sampler, const struct thread *thread)
{
    return thread->sampling.preemptions_left && thread->sampling.cpu != sampler->cpu;
}

static void begin_look(struct tracees *tracees, struct thread *thread)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    bool may_run = true,
         has_stayed = sampling->cpu == sampler->cpu && sampling->account.state == THREAD_RUNNING;
    if (sampling->cpu < 0 || (sampling->preemptions_left && !has_stayed)) {
        struct thread_status status = thread_files_status(&thread->files);
        sampling->cpu = status.cpu;
        may_run = status.is_running;
    }
    if (may_run && sampling->last_copy.end && sampling->cpu != sampler->cpu)
        capture_rehearse(sampler->capture, thread);
    uint64_t now = clock_now();
    if (sampling->preempt_for != sampler->ticks.latest)
        sampling->preempt_at = now;
    if (may_run && needs_preempter(sampler, thread) &&
        preempters_can_run(sampler->preempters, sampling->cpu)) {
        sampling->step = LOOK_AWAITS_PREEMPTER;
        sampling->has_missed_preempter = false;
        sampling->poll_until = MAX(now, sampling->preempt_at) + sampler->poll_ns;
    } else {
        look_at(tracees, thread);
    }
}

static bool is_between_calls(const struct tracees *tracees, const struct thread *thread)
{
    const struct address_space *space = thread->process->space;
    return space->layout->host && !tracees->options->whole_stacks && !space->has_uncounted_entries &&
           !thread->shared->may_be_in_old_call && !counters_newest_call(&space->counters).entry &&
           counters_has_thread(&space->counters, thread->inner_tid);
}

static void consider(struct tracees *tracees, struct thread *thread, uint64_t due, uint64_t now)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    if (sampling->step)
        return;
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
    if (sampling->resumed_at >= due) {
        void_tick(sampler, thread);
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
    sampling->step = LOOK_DUE;
    *APPEND(sampler->looks, sampler->look_count) = thread;
}

/* Compilers and a host's other helpers are not sampled. If the loader has no hook, only a sample's stop can
 * find that a process has become of interest. */
static bool is_sampled(const struct tracees *tracees, const struct process *process)
{
    return process->arguments && (!tracees->has_interest || process->announced_interest ||
                                  process->space->sync.waits_for_a_stop || process->pid == tracees->root);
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

/* A preempter must be asleep with its timer set before the tick, since waking it costs the host a switch. */
static void plan_preemption(struct sampler *sampler, struct thread *thread, size_t place)
{
    struct sampling_state *sampling = &thread->sampling;
    if (sampling->step != LOOK_DUE && sampling->step != LOOK_AWAITS_PREEMPTER) {
        size_t skipped =
            sampling->is_between_calls ? LOOKS_FOR_ONE_BETWEEN_CALLS - 1 - sampling->skipped_looks : 0;
        uint64_t tick = sampler->ticks.upcoming[skipped];
        if (sampling->preempt_for != tick)
            sampling->preempt_at = tick + (uint64_t)MAX(sampler->lateness, 0) + place * BETWEEN_PREEMPTERS;
        sampling->preempt_for = tick;
        /* A time that has passed would keep the preempter from serving another thread. */
        if (sampling->preempt_at < clock_now())
            return;
    }
    preempters_request(sampler->preempters, sampling->cpu, sampling->preempt_at);
}

static void plan_preemptions(struct tracees *tracees)
{
    struct sampler *sampler = tracees->sampler;
    size_t count = 0;
    for (size_t i = 0; i < tracees->process_count; i++) {
        const struct process *process = tracees->processes[i];
        for (size_t j = 0; j < process->sampling.active_count && is_sampled(tracees, process); j++) {
            struct thread *thread = process->threads[j];
            bool may_run = thread->sampling.active_until > sampler->ticks.latest;
            if (thread->sampling.step == LOOK_AWAITS_PREEMPTER ||
                (may_run && needs_preempter(sampler, thread)))
                plan_preemption(sampler, thread, count++);
        }
    }
    preempters_commit(sampler->preempters);
}

static void drop_finished_looks(struct sampler *sampler)
{
    size_t kept = 0;
    for (size_t i = 0; i < sampler->look_count; i++)
        if (sampler->looks[i]->sampling.step)
            sampler->looks[kept++] = sampler->looks[i];
    sampler->look_count = kept;
}

void sampler_tick(struct tracees *tracees)
{
    struct sampler *sampler = tracees->sampler;
    uint64_t now = clock_now(), due = sampler_next_tick(sampler);
    /* This follows the median, which a rare long delay does not move. */
    sampler->lateness += ((int64_t)(now - due) > sampler->lateness ? 1 : -1) * (int64_t)MICROSECOND;
    preempters_tell(sampler->preempters, LOOP_POLLS);
    sampler->has_new_tick = true;
    sampler->cpu = sched_getcpu();
    sampler->poll_ns = LONG_POLL;
    limit_rate(tracees);
    ticks_advance(&sampler->ticks, now);
    drop_finished_looks(sampler);
    for (size_t i = 0; i < tracees->process_count; i++) {
        struct process *process = tracees->processes[i];
        bool is_wanted = is_sampled(tracees, process);
        if (is_wanted && process->sampling.revision != process->space->revision)
            ticks_hurry(&sampler->ticks, now);
        process->sampling.revision = process->space->revision;
        for (size_t j = 0; j < process->sampling.active_count; j++) {
            struct thread *thread = process->threads[j];
            if (is_wanted)
                consider(tracees, thread, due, now);
            else
                thread->sampling.account.last_look = 0;
            bool is_running = is_wanted && thread->sampling.account.state == THREAD_RUNNING;
            sampler->running_count += is_running;
            if (is_running && (thread->sampling.cpu == sampler->cpu || thread->sampling.cpu < 0))
                sampler->poll_ns = SHORT_POLL;
        }
    }
}

/* Returns true if the preempter's plan has to change. */
static bool meet_preempter(struct tracees *tracees, struct thread *thread, uint64_t now)
{
    struct sampling_state *sampling = &thread->sampling;
    enum preemption state = preempters_state(tracees->sampler->preempters, sampling->cpu);
    if (state == PREEMPTION_WAS_MISSED && !sampling->has_missed_preempter) {
        /* We were slow to wake, so we stay awake for one more try. A busy hypervisor may foil that one too,
         * by running only one of the two CPUs at a time. */
        sampling->preempt_at = now;
        sampling->poll_until = now + 2 * LONG_POLL;
        sampling->has_missed_preempter = true;
    } else if (state != PREEMPTION_IS_TO_COME || now > sampling->preempt_at + PATIENCE_WITH_PREEMPTER) {
        look_at(tracees, thread);
    }
    return state != PREEMPTION_IS_TO_COME;
}

enum polling {
    POLLING_IS_OVER,
    POLLING_GOES_ON,
    POLLING_FOUND_A_STOP
};

/* Only one look begins in each pass, so that a thread that has stopped does not wait for all the others. */
static enum polling poll_looks(struct tracees *tracees, struct stop *stop)
{
    struct sampler *sampler = tracees->sampler;
    enum polling result = POLLING_IS_OVER;
    bool has_begun_one = false, has_moved_on = false;
    uint64_t now = clock_now();
    for (size_t i = 0; i < sampler->look_count && result != POLLING_FOUND_A_STOP; i++) {
        struct thread *thread = sampler->looks[i];
        struct sampling_state *sampling = &thread->sampling;
        enum look_step step = sampling->step;
        if (step == LOOK_DUE && !has_begun_one)
            begin_look(tracees, thread);
        else if (step == LOOK_AWAITS_PREEMPTER)
            has_moved_on |= meet_preempter(tracees, thread, now);
        else if (step == LOOK_AWAITS_STOP && now < sampling->poll_until && stop_peek(thread->tid, stop))
            result = POLLING_FOUND_A_STOP;
        has_begun_one |= step == LOOK_DUE;
        has_moved_on |= step != sampling->step && needs_preempter(sampler, thread);
        if (!result && (sampling->step == LOOK_DUE || (sampling->step && now < sampling->poll_until)))
            result = POLLING_GOES_ON;
    }
    if (has_moved_on)
        plan_preemptions(tracees);
    return result;
}

static enum loop_state state_of_rest(const struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->look_count; i++)
        if (sampler->looks[i]->sampling.step == LOOK_AWAITS_PREEMPTER)
            return LOOP_SLEEPS_FOR_PREEMPTER;
    return LOOP_IS_ELSEWHERE;
}

bool sampler_await_stop(struct tracees *tracees, struct stop *stop)
{
    struct sampler *sampler = tracees->sampler;
    sampler->cpu = sched_getcpu();
    /* The last pass finds a preempter that came just as we stopped polling. */
    for (enum polling result = POLLING_GOES_ON, last = result; result || last;) {
        preempters_tell(sampler->preempters, result ? LOOP_POLLS : state_of_rest(sampler));
        last = result;
        result = poll_looks(tracees, stop);
        if (result == POLLING_FOUND_A_STOP)
            return true;
    }
    for (size_t i = 0; sampler->has_new_tick && i < tracees->process_count; i++)
        if (is_sampled(tracees, tracees->processes[i]))
            idle_threads_update(tracees, sampler->capture, tracees->processes[i], sampler->ticks.latest);
    sampler->has_new_tick = false;
    plan_preemptions(tracees);
    return false;
}

void sampler_capture(struct tracees *tracees, struct thread *thread, const registers *values)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    struct raw_sample *sample = sampler->pending = capture_begin(sampler->capture, thread, clock_now());
    capture_stack(sampler->capture, tracees, thread, *values, false);
    uint64_t now = clock_now(), pause = now - sample->time;
    bool is_slow = sample->stack == RAW_FRAMES && pause > SHORT_PAUSE;
    sampling->not_before = is_slow ? now + MIN(pause, MILLISECOND) * PAUSE_SHARE : 0;
    /* A thread on our own CPU may take it as soon as it is resumed, so its clocks are read now. It has had
     * the CPU twice since the last sample, unless it has been elsewhere: after our resume, and in order to
     * stop. */
    sampler->is_weighed = !sampling->poll_until;
    if (sampler->is_weighed ? weigh(sampler, thread, sample).runs != 2
                            : sample->time > sampling->poll_until && !sampling->preemptions_left)
        sampling->cpu = -1;
}

void sampler_submit(struct tracees *tracees, struct thread *thread)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    struct raw_sample *sample = sampler->pending;
    if (!sampler->is_weighed)
        weigh(sampler, thread, sample);
    sample->weight_ns += sampling->unseen_ns;
    sampling->unseen_ns = 0;
    sampling->last_copy =
        sample->stack == RAW_COPY
            ? (struct address_range){sample->view.copy_start, sample->view.copy_start + sample->data_size}
            : (struct address_range){0};
    if (sample->own.entry)
        sample->speed = preempters_take_speed(sampler->preempters, sampling->cpu,
                                              PERIODS_FOR_A_SPEED * sampler->ticks.period);
    if (sample->flags & SAMPLE_IN_KERNEL)
        sampling->preemptions_left = PREEMPTIONS_AFTER_KERNEL_EXIT;
    else if (sampling->preemptions_left)
        sampling->preemptions_left--;
    submit(tracees, thread, sample);
    write_off(tracees, thread);
}

void sampler_note_pause(struct thread *thread, uint64_t since, bool was_only_for_a_sample)
{
    struct sampling_state *sampling = &thread->sampling;
    sampling->resumed_at = clock_now();
    sampling->unreported_pause_ns += sampling->resumed_at - since;
    sampling->account.paused_ns += sampling->resumed_at - since;
    if (!was_only_for_a_sample)
        sampling->account.state = THREAD_UNKNOWN;
}

void sampler_capture_crash(struct tracees *tracees, struct thread *thread, const registers *values,
                           int signal)
{
    struct capture *capture = tracees->sampler->capture;
    capture_begin(capture, thread, clock_now())->crash_signal = signal;
    capture_stack(capture, tracees, thread, *values, false);
    capture_submit(capture, tracees->queue);
}

void sampler_end_thread(struct tracees *tracees, struct thread *thread)
{
    struct sampler *sampler = tracees->sampler;
    struct time_account *account = &thread->sampling.account;
    int64_t *left_owing = &thread->process->sampling.cpu_owed_ns;
    thread->sampling.step = LOOK_NONE;
    drop_finished_looks(sampler);
    uint64_t last_cpu_ns = thread_advance_times(thread).cpu_ns;
    if (!sampler->ticks.period || !is_sampled(tracees, thread->process))
        return;
    account->cpu_owed_ns += *left_owing + (int64_t)(last_cpu_ns + account->skipped_cpu_ns);
    bool is_last = thread->process->thread_count == 1;
    thread->sampling.unseen_ns += account_write_off(account, is_last ? 0 : sampler->ticks.period);
    *left_owing = account->cpu_owed_ns;
    if (thread->sampling.unseen_ns)
        capture_unseen_time(sampler->capture, tracees, thread);
}
