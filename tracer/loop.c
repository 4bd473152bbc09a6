#include "tracer/loop.h"

#include "base/clock.h"
#include "base/file.h"
#include "tracer/attach.h"
#include "tracer/dispatch.h"
#include "tracer/progress.h"
#include "tracer/sample/sampler.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define REPORT_INTERVAL (100 * MILLISECOND)
#define RETRY_INTERVAL MILLISECOND
#define RING_INTERVAL (5 * MILLISECOND)

/* A parent reports its child within microseconds, unless it is starved of CPU or dead. */
#define ORPHAN_PATIENCE (2 * SECOND)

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
    for (struct stop stop; sampler_await_stop(tracees, &stop);)
        dispatch_stop(tracees, stop);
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

struct news {
    bool must_end, has_stops, has_preempter;
};

static struct news wait_for_news(struct tracees *tracees, int signals, int socket, uint64_t deadline)
{
    struct pollfd sources[] = {
        {signals, POLLIN, 0}, {socket, POLLIN, 0}, {sampler_news(tracees->sampler), POLLIN, 0}};
    struct timespec timeout = clock_to_timespec(clock_between(clock_now(), deadline));
    ppoll(sources, COUNT_OF(sources), &timeout, NULL);
    struct news news = {.has_preempter =
                            sources[2].revents && eventfd_read(sources[2].fd, &(eventfd_t){0}) == 0};
    struct signalfd_siginfo received[4];
    ssize_t size = sources[0].revents ? read(signals, received, sizeof received) : 0;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *received; i++)
        *(received[i].ssi_signo == SIGCHLD ? &news.has_stops : &news.must_end) = true;
    char request = 0;
    if (sources[1].revents && read(socket, &request, 1) == 1 && request == VIEW_HAS_RESET)
        sampler_reset(tracees->sampler);
    else
        news.must_end |= sources[1].revents != 0;
    return news;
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
    uint64_t start = clock_now(), next_report = start;
    uint64_t end = tracees->options->duration_ns ? start + tracees->options->duration_ns : UINT64_MAX;
    bool attaching = !tracees->options->command;
    for (struct news news = {.has_stops = true}; signals >= 0 && !news.must_end;) {
        bool drained = !news.has_stops || drain_stops(tracees);
        uint64_t now = clock_now();
        if (tracees->root_ended || now >= end)
            return;
        bool is_tick = now >= sampler_next_tick(tracees->sampler);
        if (is_tick)
            sampler_tick(tracees);
        if (is_tick || news.has_preempter)
            take_samples(tracees);
        bool retrying = retry_syncs(tracees);
        if (attaching && attach_is_settled(tracees)) {
            queue_event(tracees->queue, (struct event){.type = EVENT_ATTACHED}, NULL, 0);
            attaching = false;
        }
        if (now >= next_report) {
            report_all(tracees);
            /* The first reports come sooner, so that the first screen does not wait. */
            next_report = now + MIN(REPORT_INTERVAL, RING_INTERVAL + now - start);
        }
        /* A report that is due waits for the next tick, which saves a wake-up. */
        uint64_t deadline = MIN(MIN(end, sampler_next_tick(tracees->sampler)), next_report + RING_INTERVAL);
        deadline = retrying ? MIN(deadline, now + RETRY_INTERVAL) : deadline;
        deadline = empty_busy_rings(tracees) ? MIN(deadline, now + RING_INTERVAL) : deadline;
        news = wait_for_news(tracees, signals, socket, drained && !tracees->root_ended ? deadline : now);
        news.has_stops |= !drained;
    }
}
