#include "tracer/probe/stop_all.h"

#include "base/clock.h"
#include "base/old_systems.h"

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

bool thread_is_still(struct thread *thread)
{
    struct stop stop;
    if (thread->job_stopped || thread->parked || stop_peek(thread->tid, &stop) || errno == ECHILD)
        return true;
    struct thread_activity activity = thread_files_activity(&thread->files);
    return activity.state == ACTIVITY_GONE ||
           (activity.state == ACTIVITY_BLOCKED && activity.syscall >= 0 && !is_forking(thread, &activity));
}

static bool request_stops(struct process *process)
{
    bool all_still = true;
    for (size_t i = 0; i < process->thread_count; i++) {
        if (!thread_is_still(process->threads[i])) {
            thread_request_stop(process->threads[i]);
            all_still = false;
        }
    }
    return all_still;
}

bool stop_all_threads(struct tracees *tracees, const struct address_space *space)
{
    for (uint64_t start = clock_now(); clock_now() - start < PATIENCE;) {
        bool all_still = true;
        for (size_t i = 0; i < tracees->process_count; i++)
            if (tracees->processes[i]->space == space)
                all_still &= request_stops(tracees->processes[i]);
        if (all_still)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = 30 * MICROSECOND}, NULL);
    }
    return false;
}
