#include "tracer/loop.h"

#include "base/clock.h"
#include "base/file.h"
#include "tracer/attach.h"
#include "tracer/dispatch.h"
#include "tracer/probe/probes.h"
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

/* Lets the timers have their turn in a storm of stops. */
enum {
    STOPS_AT_ONCE = 64
};

/* False if more may be waiting. */
static bool drain_stops(struct trace *trace)
{
    struct stop stop;
    for (int i = 0; i < STOPS_AT_ONCE && !trace->root_ended; i++) {
        if (!stop_peek(ANY_THREAD, &stop))
            return true;
        dispatch_stop(trace, stop);
    }
    return false;
}

static void take_samples(struct trace *trace)
{
    size_t count;
    pid_t *awaited = sampler_tick(trace, &count);
    for (uint64_t start = clock_now(); count && clock_now() - start < SPIN_FOR_STOPS;) {
        struct stop stop;
        for (size_t i = count; i-- > 0;) {
            struct thread *thread = trace_find_thread(trace, awaited[i]);
            if (thread && stop_peek(awaited[i], &stop)) {
                awaited[i] = awaited[--count];
                thread->watch.slow_stops = 0;
                dispatch_stop(trace, stop);
            }
        }
    }
}

static void report_progress(struct trace *trace)
{
    dispatch_orphans(trace, ORPHAN_PATIENCE);
    for (size_t i = 0; i < trace->process_count; i++) {
        struct process *process = trace->processes[i];
        struct space *space = process->space;
        /* With no word from the loader, the next sample's stop looks for new modules. */
        if (process->arguments && !space->needs_sync && !space_has_patch(space, ROLE_LOADER))
            space->needs_sync = space->waits_for_a_stop = true;
        if (!trace->queue->view_is_behind)
            process_report(trace, process);
    }
}

/* True if some process is still waiting for its patches. */
static bool retry_syncs(struct trace *trace)
{
    bool waiting = false;
    for (size_t i = 0; i < trace->process_count; i++) {
        struct process *process = trace->processes[i];
        if (process->space->needs_sync && !process->space->waits_for_a_stop)
            waiting |= attach_request_sync(process);
    }
    return waiting;
}

/* True if some process lists every call, which fills its ring quickly. */
static bool empty_busy_rings(struct trace *trace)
{
    bool any = false;
    for (size_t i = 0; i < trace->process_count && *trace->options->gpu_socket; i++) {
        struct process *process = trace->processes[i];
        if (process->announced_gpu_agent && process->space->users == 1) {
            process_report_intervals(trace, process);
            any = true;
        }
    }
    return any;
}

/* False if we are to stop. */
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

void loop_run(struct trace *trace, int socket)
{
    AUTO_CLOSE int signals = open_signals();
    uint64_t start = clock_now(), next_report = start, deadline;
    uint64_t end = trace->options->duration_ns ? start + trace->options->duration_ns : UINT64_MAX;
    bool attaching = !trace->options->command;
    do {
        bool drained = drain_stops(trace);
        uint64_t now = clock_now();
        if (trace->root_ended || now >= end)
            return;
        bool retrying = retry_syncs(trace);
        if (attaching && attach_is_settled(trace)) {
            queue_event(trace->queue, (struct event){.type = EVENT_ATTACHED}, NULL, 0);
            attaching = false;
        }
        if (now >= sampler_next_tick(trace->sampler))
            take_samples(trace);
        if (now >= next_report) {
            report_progress(trace);
            next_report = now + MIN(REPORT_INTERVAL,
                                    RING_INTERVAL + now - start); /* the first screen should not wait */
        }
        deadline =
            MIN(MIN(end, sampler_next_tick(trace->sampler)), retrying ? now + RETRY_INTERVAL : next_report);
        deadline = empty_busy_rings(trace) ? MIN(deadline, now + RING_INTERVAL) : deadline;
        deadline = drained ? deadline : now;
    } while (signals >= 0 && wait_for_news(signals, socket, deadline));
}
