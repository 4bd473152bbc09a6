#include "tracer/detach.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/dispatch.h"
#include "tracer/probe/patch.h"
#include "tracer/probe/probes.h"
#include "tracer/probe/stop_all.h"

#include <stdlib.h>

#define PATIENCE (3 * SECOND)

static pid_t *list_threads(const struct trace *trace, size_t *count)
{
    pid_t *tids = NULL;
    *count = 0;
    for (size_t i = 0; i < trace->process_count; i++)
        for (size_t j = 0; j < trace->processes[i]->thread_count; j++)
            *APPEND(tids, *count) = trace->processes[i]->threads[j]->tid;
    return tids;
}

/* A thread that is awake may have hit a trap that it has yet to report, so each is seen off at a stop.
 * Returns whether only sleepers were left. */
static bool release_waking_threads(struct trace *trace)
{
    size_t count;
    AUTO_FREE pid_t *tids = list_threads(trace, &count);
    bool settled = true;
    for (size_t i = 0; i < count; i++) {
        struct thread *thread = trace_find_thread(trace, tids[i]);
        struct stop stop;
        bool still = !thread || hold_is_still(thread);
        if (thread && stop_peek(tids[i], &stop))
            dispatch_stop(trace, stop);
        else if (!still)
            thread_request_stop(thread);
        else
            continue;
        settled = false;
    }
    return settled;
}

void detach_from_all(struct trace *trace)
{
    trace->letting_go = true;
    for (size_t i = 0; i < trace->process_count; i++)
        probes_remove_all(trace, trace->processes[i]->threads[0]);
    for (uint64_t start = clock_now(); !release_waking_threads(trace) && clock_now() - start < PATIENCE;)
        nanosleep(&(struct timespec){.tv_nsec = 30 * MICROSECOND}, NULL);
    dispatch_orphans(trace, 0);
    while (trace->process_count)
        trace_remove_thread(trace, trace->processes[0]->threads[0]);
    free(trace->processes);
    free(trace->early_stops);
}

static const struct trace *crashing_trace;
static struct sigaction earlier_actions[NSIG];

static void remove_traps_and_crash(int signal)
{
    sigaction(signal, &earlier_actions[signal], NULL);
    for (size_t i = 0; i < crashing_trace->process_count; i++) {
        const struct space *space = crashing_trace->processes[i]->space;
        for (size_t j = 0; j < space->patch_count; j++)
            if (space->patches[j].kind == PROBE_TRAP)
                patch_remove(space, &space->patches[j]);
    }
    raise(signal);
}

void detach_on_crash(const struct trace *trace)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    crashing_trace = trace;
    sigset_t caught;
    sigemptyset(&caught);
    for (size_t i = 0; i < COUNT_OF(crashes); i++) {
        sigaction(crashes[i], &(struct sigaction){.sa_handler = remove_traps_and_crash},
                  &earlier_actions[crashes[i]]);
        sigaddset(&caught, crashes[i]);
    }
    pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}
