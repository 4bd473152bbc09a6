#include "tracer/sample/idle_threads.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/sample/script_capture.h"

/* A thread stays active while it uses one part of a CPU in this many, which is about what looking costs. */
#define ATTENTION 200
#define LONGEST_ATTENTION SECOND

/* Reading the process's clock and sweeping its threads both take time in step with their number. Each is
 * spaced to take one part in this many, within limits. */
#define CHECK_SHARE 1000
#define SWEEP_SHARE 100
#define LONGEST_BETWEEN_CHECKS (20 * MILLISECOND)

/* Less unexplained time than this waits for the next slow sweep. */
#define WORTH_A_SWEEP MILLISECOND
#define SLOW_SWEEP (250 * MILLISECOND)
#define WORTH_REPORTING (100 * MICROSECOND)

void idle_threads_note_work(struct thread *thread, uint64_t cpu_ns, uint64_t now)
{
    uint64_t *until = &thread->sampling.active_until;
    if (cpu_ns)
        *until = MIN(MAX(*until, now) + MIN(cpu_ns, LONGEST_ATTENTION) * ATTENTION, now + LONGEST_ATTENTION);
}

/* A thread that has made calls or run a script may wait inside one at any time, and that counts. */
static bool may_be_in_a_call(const struct thread *thread)
{
    bool is_likely_to_run_scripts = thread->tid == thread->process->pid && thread_may_run_scripts(thread);
    bool is_in_script = thread_runs_scripts(thread) &&
                        (thread->process->space->script.tid || thread->sampling.sleep.has_script);
    return is_in_script || is_likely_to_run_scripts || thread->shared->stacks_to_search ||
           thread->shared->in_uncounted_call ||
           counters_has_thread(&thread->process->space->counters, thread->inner_tid);
}

static void activate(struct thread *thread, uint64_t since)
{
    process_set_active(thread->process, thread, true);
    account_resume(&thread->sampling.account, since);
}

static void sweep_thread(struct tracees *tracees, struct capture *capture, struct thread *thread,
                         uint64_t now)
{
    struct sampling_state *sampling = &thread->sampling;
    struct thread_times growth = thread_advance_times(thread);
    if (!growth.cpu_ns && !growth.runs)
        return;
    sampling->unseen_ns += growth.cpu_ns;
    if (thread_is_ours(thread)) {
        capture_unseen_time(capture, tracees, thread);
        return;
    }
    bool is_running = thread_files_activity(&thread->files).state == ACTIVITY_RUNNING;
    /* With no probe to say so, only the thread's stack shows that it went to sleep inside a call or a script.
     */
    bool is_wanted = is_running || growth.cpu_ns >= WORTH_A_SWEEP ||
                     thread->process->space->has_uncounted_entries || thread_may_run_scripts(thread);
    if (is_wanted) {
        activate(thread, now);
        idle_threads_note_work(thread, MAX(growth.cpu_ns, WORTH_A_SWEEP), now);
    }
    if (!is_running && sampling->unseen_ns >= (is_wanted ? 1 : WORTH_REPORTING))
        capture_unseen_time(capture, tracees, thread);
}

/* The active threads' times are read after the process's clock, so that they explain no less than it shows.
 */
static uint64_t unexplained_time(struct process *process, uint64_t *clock_ns)
{
    struct timespec time;
    if (!process->sampling.has_cpu_clock || clock_gettime(process->sampling.cpu_clock, &time) != 0)
        return WORTH_A_SWEEP;
    *clock_ns = clock_from_timespec(time);
    uint64_t explained = process->sampling.explained_ns;
    for (size_t i = 0; i < process->sampling.active_count && explained < *clock_ns; i++) {
        struct thread *thread = process->threads[i];
        struct thread_times times = thread->sampling.times;
        thread_files_times(&thread->files, &times);
        explained += clock_between(thread->sampling.times.cpu_ns, times.cpu_ns);
    }
    return clock_between(explained, *clock_ns);
}

static void look_for_woken_threads(struct tracees *tracees, struct capture *capture, struct process *process)
{
    struct process_sampling_state *sampling = &process->sampling;
    uint64_t start = clock_now(), clock_ns = 0, unexplained = unexplained_time(process, &clock_ns);
    uint64_t now = clock_now();
    sampling->next_check = now + MIN((now - start) * CHECK_SHARE, LONGEST_BETWEEN_CHECKS);
    bool is_slow_sweep_due = now >= sampling->last_sweep + SLOW_SWEEP;
    if (is_slow_sweep_due ? !unexplained : unexplained < WORTH_A_SWEEP || now < sampling->next_sweep)
        return;

    uint64_t before = sampling->explained_ns;
    for (size_t i = sampling->active_count; i < process->thread_count; i++)
        sweep_thread(tracees, capture, process->threads[i], now);
    /* The rest belongs to threads that have ended, or ran before the attach. */
    if (clock_ns)
        sampling->explained_ns = MAX(sampling->explained_ns, before + unexplained);
    sampling->last_sweep = now;
    sampling->next_sweep = now + (clock_now() - now) * SWEEP_SHARE;
}

void idle_threads_update(struct tracees *tracees, struct capture *capture, struct process *process,
                         uint64_t tick)
{
    struct process_sampling_state *sampling = &process->sampling;
    for (size_t i = sampling->active_count; i-- > 0;) {
        struct thread *thread = process->threads[i];
        bool has_slept = thread->sampling.account.state == THREAD_BLOCKED && !thread->sampling.step;
        if (thread_is_ours(thread) ||
            (has_slept && tick > thread->sampling.active_until && !may_be_in_a_call(thread)))
            process_set_active(process, thread, false);
    }
    if (sampling->active_count == process->thread_count)
        return;

    uint64_t callers = counters_threads_hash(&process->space->counters);
    for (size_t i = sampling->active_count; callers != sampling->callers && i < process->thread_count; i++)
        if (may_be_in_a_call(process->threads[i]))
            activate(process->threads[i], tick);
    sampling->callers = callers;
    if (tick >= sampling->next_check)
        look_for_woken_threads(tracees, capture, process);
}
