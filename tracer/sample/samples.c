#include "tracer/sample/samples.h"

#include "base/memory.h"
#include "tracer/sample/coercions.h"
#include "tracer/sample/idle_threads.h"
#include "tracer/sample/sampler_state.h"
#include "tracer/sample/script_capture.h"

/* A thread whose stack takes long to read is sampled less often, so that it loses at most one part in this
 * many. */
#define PAUSE_SHARE 25
#define SHORT_PAUSE (60 * MICROSECOND)

enum {
    /* A preempter costs the host a further switch, and only a stop at a kernel exit can have been drawn
     * there. After each such stop this many are made with a preempter, which bounds the bias at half a point.
     */
    PREEMPTIONS_AFTER_KERNEL_EXIT = 200,
    PERIODS_FOR_A_SPEED = 12, /* Measuring a CPU's speed costs its thread about half a sample. */
};

/* Reads the thread's clocks, and gives the sample its weight. Returns how the clocks have grown. */
static struct thread_times weigh(struct sampler *sampler, struct thread *thread, struct raw_sample *sample)
{
    struct sampling_state *sampling = &thread->sampling;
    struct thread_times growth = thread_advance_times(thread);
    struct look look = {.time = sample->time,
                        .period = sampler->ticks.period,
                        .state = sample->flags & SAMPLE_WAITING ? THREAD_BLOCKED : THREAD_RUNNING,
                        .growth = growth,
                        .stands_for_skipped = sampling->is_between_calls};
    /* A thread that has been woken counts as running before it has a CPU, and our own timer tends to wake it.
     * One that did not sleep has had the CPU at most twice: after our last resume, and in order to stop. */
    if (sample->ends_wait && (growth.runs > 2 || !account_is_unbroken(&sampling->account, &look))) {
        sample->flags = (sample->flags & ~(uint32_t)SAMPLE_IN_KERNEL) | SAMPLE_WAITING;
        look.state = THREAD_BLOCKED;
    }
    if (!(sample->flags & SAMPLE_WAITING))
        sample->flags &= ~(uint32_t)SAMPLE_LOCKED_OUT;
    struct weight weight = account_weigh(&sampling->account, &look);
    sample->weight_ns = weight.ns;
    sample->wall_ns = weight.wall_ns;
    sample->flags |= sampler->ticks.is_relaxed || sampler->ticks.period > sampler->ticks.asked_period * 5 / 4
                         ? SAMPLE_AT_LOW_RATE
                         : 0;
    sample->flags |= sampling->is_late ? SAMPLE_LATE : 0;
    sampling->is_late = false;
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
    else if (sample->script_count)
        ticks_note_script_sample(&sampler->ticks, sample->time);
    capture_submit(sampler->capture, tracees->queue);
}

static void write_off(struct tracees *tracees, struct thread *thread)
{
    thread->sampling.unseen_ns +=
        account_write_off(&thread->sampling.account, tracees->sampler->ticks.period);
    if (thread->sampling.unseen_ns)
        capture_unseen_time(tracees->sampler->capture, tracees, thread);
}

void samples_take_blocked(struct tracees *tracees, struct thread *thread,
                          const struct thread_activity *activity)
{
    struct sampler *sampler = tracees->sampler;
    struct raw_sample *sample = capture_begin(sampler->capture, thread, clock_now());
    bool is_in_call = sample->own.entry || sample->seek_uncounted_call;
    sample->flags |= SAMPLE_WAITING;
    weigh(sampler, thread, sample);
    struct sampling_state *sampling = &thread->sampling;
    sampling->last_copy.end = 0;
    capture_note_wait(sample, thread, activity->syscall, activity->arguments);
    bool is_wanted = is_in_call || (sample->waits_for_lock && sample->view.layout->has_watched);
    bool is_read = is_wanted || thread_may_run_scripts(thread);
    bool has_slept_on = is_read && capture_sleep(sampler->capture, tracees, thread, activity);
    if (sample->stack != RAW_SAME_SLEEP)
        sampling->sleep.has_script = sample->script_count || sample->has_script_of_call;
    sampling->sleep.is_wanted = is_in_call || sampling->sleep.has_script;
    is_wanted |= sampling->sleep.has_script;
    if (!is_wanted)
        sampling->sleep.sp = 0;
    else if (has_slept_on)
        submit(tracees, thread, sample);
    else
        sampling->account.wait_owed_ns += (int64_t)sample->weight_ns;
    write_off(tracees, thread);
}

bool samples_pass_over_if_unmoved(struct tracees *tracees, struct thread *thread, const registers *values)
{
    bool is_unmoved = arch_pc(values) == thread->sampling.resumed_pc;
    if (is_unmoved)
        pass_over_tick(tracees->sampler, thread);
    else
        thread->sampling.resumed_pc = 0;
    return is_unmoved;
}

void samples_capture(struct tracees *tracees, struct thread *thread, const registers *values)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    struct raw_sample *sample = sampler->pending = capture_begin(sampler->capture, thread, clock_now());
    capture_stack(sampler->capture, tracees, thread, *values, false);
    coercions_report(tracees, thread, sample);
    uint64_t now = clock_now(), pause = now - sample->time;
    bool is_slow = sample->stack == RAW_FRAMES && pause > SHORT_PAUSE;
    sampling->not_before = is_slow ? now + MIN(pause, MILLISECOND) * PAUSE_SHARE : 0;
    /* A thread on our own CPU may take it as soon as it is resumed, so its clocks are read now. If it has not
     * had the CPU exactly twice, it may have been elsewhere. */
    sampler->is_weighed = !sampling->poll_until;
    if (sampler->is_weighed ? weigh(sampler, thread, sample).runs != 2
                            : sample->time > sampling->poll_until && !sampling->preemptions_left)
        sampling->cpu = -1;
}

void samples_submit(struct tracees *tracees, struct thread *thread)
{
    struct sampler *sampler = tracees->sampler;
    struct sampling_state *sampling = &thread->sampling;
    struct raw_sample *sample = sampler->pending;
    if (!sampler->is_weighed)
        weigh(sampler, thread, sample);
    if (!(sample->flags & SAMPLE_WAITING)) {
        sample->weight_ns += sampling->unseen_ns;
        sample->wall_ns += sampling->unseen_ns;
        sampling->unseen_ns = 0;
    }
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

void samples_note_pause(struct thread *thread, uint64_t since, bool was_only_for_a_sample)
{
    struct sampling_state *sampling = &thread->sampling;
    sampling->resumed_at = clock_now();
    sampling->unreported_pause_ns += sampling->resumed_at - since;
    sampling->account.paused_ns += sampling->resumed_at - since;
    if (!was_only_for_a_sample)
        sampling->account.state = THREAD_UNKNOWN;
}

struct capture *samples_capturer(const struct tracees *tracees)
{
    return tracees->sampler->capture;
}

void samples_catch_up(struct tracees *tracees, struct thread *thread)
{
    struct raw_sample *sample = capture_begin(tracees->sampler->capture, thread, clock_now());
    sample->weight_ns = thread_advance_times(thread).cpu_ns;
    account_resume(&thread->sampling.account, sample->time);
    thread->sampling.was_left_out = false;
    capture_submit(tracees->sampler->capture, tracees->queue);
}

void samples_settle(struct tracees *tracees, struct thread *thread)
{
    struct sampler *sampler = tracees->sampler;
    struct time_account *account = &thread->sampling.account;
    int64_t *left_owing = &thread->process->sampling.cpu_owed_ns;
    if (thread->sampling.was_left_out && process_is_sampled(tracees, thread->process))
        samples_catch_up(tracees, thread);
    uint64_t last_cpu_ns = thread_advance_times(thread).cpu_ns;
    if (!sampler->ticks.period || !process_is_sampled(tracees, thread->process))
        return;
    account->cpu_owed_ns += *left_owing + (int64_t)(last_cpu_ns + account->skipped_cpu_ns);
    bool is_last = thread->process->thread_count == 1;
    thread->sampling.unseen_ns += account_write_off(account, is_last ? 0 : sampler->ticks.period);
    *left_owing = account->cpu_owed_ns;
    if (thread->sampling.unseen_ns)
        capture_unseen_time(sampler->capture, tracees, thread);
}
