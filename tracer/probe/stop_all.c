#include "tracer/probe/stop_all.h"

#include "base/clock.h"
#include "base/old_systems.h"
#include "tracer/probe/interruption.h"

#include <errno.h>
#include <sys/syscall.h>

/* A thread must get a CPU in order to stop, which on a crowded machine takes a while. */
#define PATIENCE (2 * SECOND)

/* A fork in progress may have copied patches that we are about to remove. A vfork copies nothing. */
static bool is_forking(const struct thread *thread, const struct thread_activity *activity)
{
    long call = activity->syscall;
    return call == SYS_fork ||
           ((call == SYS_clone || call == SYS_clone3) && thread->process->space->users == 1);
}

static bool is_stopped(const struct thread *thread)
{
    struct stop stop;
    return thread->job_stopped || thread->parked || stop_peek(thread->tid, &stop) || errno == ECHILD;
}

static bool is_asleep(const struct thread *thread, const struct thread_activity *activity)
{
    return activity->state == ACTIVITY_BLOCKED && activity->syscall >= 0 && !is_forking(thread, activity);
}

bool thread_is_still(struct thread *thread)
{
    if (is_stopped(thread))
        return true;
    struct thread_activity activity = thread_files_activity(&thread->files);
    return activity.state == ACTIVITY_GONE || is_asleep(thread, &activity);
}

/* Returns whether the thread can run none of its code until we resume it. */
static bool hold(struct thread *thread)
{
    /* One that sleeps on although it was asked to stop, as in vfork, will stop before it leaves the kernel.
     */
    if (thread->stop_requested)
        return thread_is_still(thread);
    if (is_stopped(thread))
        return true;
    struct thread_activity activity = thread_files_activity(&thread->files);
    thread_request_stop(thread);
    if (is_asleep(thread, &activity) && interruption_disturbance(thread->tid, &activity) != UNNOTICED)
        interruption_hide_at_once(thread);
    return false;
}

static bool request_stops(struct process *process)
{
    bool all_held = true;
    for (size_t i = 0; i < process->thread_count; i++)
        all_held &= hold(process->threads[i]);
    return all_held;
}

bool stop_all_threads(struct tracees *tracees, const struct address_space *space)
{
    for (uint64_t start = clock_now(); clock_now() - start < PATIENCE;) {
        bool all_held = true;
        for (size_t i = 0; i < tracees->process_count; i++)
            if (tracees->processes[i]->space == space)
                all_held &= request_stops(tracees->processes[i]);
        if (all_held)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = 30 * MICROSECOND}, NULL);
    }
    return false;
}
