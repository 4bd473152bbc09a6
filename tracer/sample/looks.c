#include "tracer/sample/looks.h"

#include "base/memory.h"
#include "tracer/sample/sampler_state.h"
#include "tracer/sample/samples.h"

#include <sched.h>

/* Going to sleep and being woken would double the pause of a thread, and can take milliseconds on a busy
 * virtual machine. So we spin for a stop or a preempter first, but only briefly on a CPU that the host wants
 * too. */
#define SHORT_POLL (70 * MICROSECOND)
#define LONG_POLL (3 * PREEMPTER_NAP)

/* The wait loop serves one preempter after another, about this far apart. */
#define BETWEEN_PREEMPTERS (30 * MICROSECOND)

/* A preempter gets no CPU beside a real-time thread, for one. */
#define PATIENCE_WITH_PREEMPTER (20 * MILLISECOND)

static uint64_t poll_time(const struct sampler *sampler)
{
    return sampler->shares_cpu ? SHORT_POLL : LONG_POLL;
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
            sampling->cpu == tracees->sampler->cpu ? 0 : clock_now() + poll_time(tracees->sampler);
    } else if (activity.state == ACTIVITY_BLOCKED && !stop_peek(thread->tid, &stop)) {
        samples_take_blocked(tracees, thread, &activity);
    } else {
        pass_over_tick(tracees->sampler, thread);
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
        sampling->poll_until = MAX(now, sampling->preempt_at) + poll_time(sampler);
    } else {
        look_at(tracees, thread);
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

void looks_plan_preemptions(struct tracees *tracees)
{
    struct sampler *sampler = tracees->sampler;
    size_t count = 0;
    for (size_t i = 0; i < tracees->process_count; i++) {
        const struct process *process = tracees->processes[i];
        for (size_t j = 0; j < process->sampling.active_count && process_is_sampled(tracees, process); j++) {
            struct thread *thread = process->threads[j];
            bool may_run = thread->sampling.active_until > sampler->ticks.latest;
            if (thread->sampling.step == LOOK_AWAITS_PREEMPTER ||
                (may_run && needs_preempter(sampler, thread)))
                plan_preemption(sampler, thread, count++);
        }
    }
    preempters_commit(sampler->preempters);
}

void looks_drop_finished(struct sampler *sampler)
{
    size_t kept = 0;
    for (size_t i = 0; i < sampler->look_count; i++)
        if (sampler->looks[i]->sampling.step)
            sampler->looks[kept++] = sampler->looks[i];
    sampler->look_count = kept;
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
    bool has_begun_one = false, must_replan = false;
    uint64_t now = clock_now();
    for (size_t i = 0; i < sampler->look_count && result != POLLING_FOUND_A_STOP; i++) {
        struct thread *thread = sampler->looks[i];
        struct sampling_state *sampling = &thread->sampling;
        enum look_step step = sampling->step;
        if (step == LOOK_DUE && !has_begun_one)
            begin_look(tracees, thread);
        else if (step == LOOK_AWAITS_PREEMPTER)
            must_replan |= meet_preempter(tracees, thread, now);
        else if (step == LOOK_AWAITS_STOP && now < sampling->poll_until && stop_peek(thread->tid, stop))
            result = POLLING_FOUND_A_STOP;
        has_begun_one |= step == LOOK_DUE;
        must_replan |= step != sampling->step && needs_preempter(sampler, thread);
        if (!result && (sampling->step == LOOK_DUE || (sampling->step && now < sampling->poll_until)))
            result = POLLING_GOES_ON;
    }
    if (must_replan)
        looks_plan_preemptions(tracees);
    return result;
}

static enum loop_state state_of_rest(const struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->look_count; i++)
        if (sampler->looks[i]->sampling.step == LOOK_AWAITS_PREEMPTER)
            return LOOP_SLEEPS_FOR_PREEMPTER;
    return LOOP_IS_ELSEWHERE;
}

bool looks_await_stop(struct tracees *tracees, struct stop *stop)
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
    return false;
}
