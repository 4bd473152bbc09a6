#include "tracer/loop.h"

#include "base/clock.h"
#include "base/file.h"
#include "tracer/attach.h"
#include "tracer/dispatch.h"
#include "tracer/progress.h"
#include "tracer/sample/sampler.h"

#include <poll.h>

#include <sys/signalfd.h>
#include <unistd.h>

#define REPORT_INTERVAL (100 * MILLISECOND)
#define RETRY_INTERVAL MILLISECOND
#define RING_INTERVAL (5 * MILLISECOND)

/* A parent reports its child within microseconds, unless it is starved of CPU or dead. */
#define ORPHAN_PATIENCE (2 * SECOND)

/* Going to sleep and being woken would double the pause of a thread that stops promptly. */
#define SPIN_FOR_STOPS (40 * MICROSECOND)

/* This limit gives the timers their turn in a storm of stops. */
enum {
    STOPS_AT_ONCE = 64
};

/* Returns false if more stops may be waiting. */
static bool drain_stops(struct tracees *tracees)
{
    struct stop stop;
    for (int i = 0; i < STOPS_AT_ONCE && !tracees->root_ended; i++) {
        if (!stop_peek(ANY_THREAD, &stop))
            return true;
        dispatch_stop(tracees, stop);
    }
    return false;
}

static void take_samples(struct tracees *tracees)
{
    size_t count;
    pid_t *awaited = sampler_tick(tracees, &count);
    for (uint64_t start = clock_now(); count && clock_now() - start < SPIN_FOR_STOPS;) {
        struct stop stop;
        for (size_t i = count; i-- > 0;) {
            struct thread *thread = tracees_find_thread(tracees, awaited[i]);
            if (thread && stop_peek(awaited[i], &stop)) {
                awaited[i] = awaited[--count];
                thread->sampling.slow_stops = 0;
                dispatch_stop(tracees, stop);
            }
        }
    }
}

static void report_all(struct tracees *tracees)
{
    dispatch_orphans(tracees, ORPHAN_PATIENCE);
    for (size_t i = 0; i < tracees->process_count; i++) {
        struct process *process = tracees->processes[i];
        struct address_space *space = process->space;
        /* If the loader has no hook, the next sample's stop looks for new modules. */
        if (process->arguments && !space->sync.is_needed && !patch_set_has_role(&space->patches, ROLE_LOADER))
            space->sync.is_needed = space->sync.waits_for_a_stop = true;
        if (!tracees->queue->view_is_behind)
            progress_report(tracees, process);
    }
}

/* Returns true if some process is still waiting for its patches. */
static bool retry_syncs(struct tracees *tracees)
{
    bool waiting = false;
    for (size_t i = 0; i < tracees->process_count; i++) {
        struct process *process = tracees->processes[i];
        if (process->space->sync.is_needed && !process->space->sync.waits_for_a_stop)
            waiting |= attach_request_sync(process);
    }
    return waiting;
}

/* Returns true if some process lists every call, which fills its ring quickly. */
static bool empty_busy_rings(struct tracees *tracees)
{
    bool any = false;
    for (size_t i = 0; i < tracees->process_count && *tracees->options->gpu_socket; i++) {
        struct process *process = tracees->processes[i];
        if (process->announced_gpu_agent && process->space->users == 1) {
            progress_report_intervals(tracees, process);
            any = true;
        }
    }
    return any;
}

/* Returns false if we are to stop. */
static bool wait_for_news(int signals, int socket, uint64_t deadline)
{
    struct pollfd sources[] = {{signals, POLLIN, 0}, {socket, POLLIN, 0}};
    struct timespec timeout = clock_to_timespec(clock_between(clock_now(), deadline));
    ppoll(sources, COUNT_OF(sources), &timeout, NULL);
    struct signalfd_siginfo received[4];
    ssize_t size = sources[0].revents ? read(signals, received, sizeof received) : 0;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *received; i++)
        if (received[i].ssi_signo != SIGCHLD)
            return false;
    return !sources[1].revents;
}

static int open_signals(void)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGHUP);
    return signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
}

void loop_run(struct tracees *tracees, int socket)
{
    AUTO_CLOSE int signals = open_signals();
    uint64_t start = clock_now(), next_report = start, deadline;
    uint64_t end = tracees->options->duration_ns ? start + tracees->options->duration_ns : UINT64_MAX;
    bool attaching = !tracees->options->command;
    do {
        bool drained = drain_stops(tracees);
        uint64_t now = clock_now();
        if (tracees->root_ended || now >= end)
            return;
        bool retrying = retry_syncs(tracees);
        if (attaching && attach_is_settled(tracees)) {
            queue_event(tracees->queue, (struct event){.type = EVENT_ATTACHED}, NULL, 0);
            attaching = false;
        }
        if (now >= sampler_next_tick(tracees->sampler))
            take_samples(tracees);
        if (now >= next_report) {
            report_all(tracees);
            /* The first reports come sooner, so that the first screen does not
             * wait. */
            next_report = now + MIN(REPORT_INTERVAL, RING_INTERVAL + now - start);
        }
        deadline =
            MIN(MIN(end, sampler_next_tick(tracees->sampler)), retrying ? now + RETRY_INTERVAL : next_report);
        deadline = empty_busy_rings(tracees) ? MIN(deadline, now + RING_INTERVAL) : deadline;
        deadline = drained ? deadline : now;
    } while (signals >= 0 && wait_for_news(signals, socket, deadline));
}
