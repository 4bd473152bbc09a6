#include "tracer/detach.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/dispatch.h"
#include "tracer/probe/patch.h"
#include "tracer/probe/probes.h"
#include "tracer/probe/stop_all.h"
#include "tracer/progress.h"

#include <stdlib.h>

#define PATIENCE (3 * SECOND)

static pid_t *list_threads(const struct tracees *tracees, size_t *count)
{
    pid_t *tids = NULL;
    *count = 0;
    for (size_t i = 0; i < tracees->process_count; i++)
        for (size_t j = 0; j < tracees->processes[i]->thread_count; j++)
            *APPEND(tids, *count) = tracees->processes[i]->threads[j]->tid;
    return tids;
}

/* A thread that is awake may have hit a trap that it has yet to report, so each is detached at a stop.
 * Returns whether only sleeping threads were left. */
static bool release_waking_threads(struct tracees *tracees)
{
    size_t count;
    AUTO_FREE pid_t *tids = list_threads(tracees, &count);
    bool settled = true;
    for (size_t i = 0; i < count; i++) {
        struct thread *thread = tracees_find_thread(tracees, tids[i]);
        struct stop stop;
        bool still = !thread || thread_is_still(thread);
        if (thread && stop_peek(tids[i], &stop))
            dispatch_stop(tracees, stop);
        else if (!still)
            thread_request_stop(thread);
        else
            continue;
        settled = false;
    }
    return settled;
}

void detach_from_all(struct tracees *tracees)
{
    tracees->is_detaching = true;
    for (size_t i = 0; i < tracees->process_count; i++)
        probes_remove_all(tracees, tracees->processes[i]->threads[0]);
    for (uint64_t start = clock_now(); !release_waking_threads(tracees) && clock_now() - start < PATIENCE;)
        nanosleep(&(struct timespec){.tv_nsec = 30 * MICROSECOND}, NULL);
    dispatch_orphans(tracees, 0);
    while (tracees->process_count)
        progress_end_thread(tracees, tracees->processes[0]->threads[0]);
    free(tracees->processes);
    free(tracees->early_stops);
}

static const struct tracees *crashing_tracees;
static struct sigaction earlier_actions[NSIG];

static void remove_traps_and_crash(int signal)
{
    sigaction(signal, &earlier_actions[signal], NULL);
    for (size_t i = 0; i < crashing_tracees->process_count; i++) {
        const struct address_space *space = crashing_tracees->processes[i]->space;
        for (size_t j = 0; j < space->patches.count; j++)
            if (space->patches.list[j].kind == PROBE_TRAP)
                patch_remove(space, &space->patches.list[j]);
    }
    raise(signal);
}

void detach_on_crash(const struct tracees *tracees)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    crashing_tracees = tracees;
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        sigaction(crashes[i], &(struct sigaction){.sa_handler = remove_traps_and_crash},
                  &earlier_actions[crashes[i]]);
        sigaddset(&caught, crashes[i]);
    }
    pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}
