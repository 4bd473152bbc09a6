#include "tracer/loop.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/attach.h"
#include "tracer/dispatch.h"
#include "tracer/os/reaper.h"
#include "tracer/os/waiter.h"
#include "tracer/progress.h"
#include "tracer/sample/looks.h"
#include "tracer/sample/sampler.h"

#include <errno.h>
#include <string.h>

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
static bool drain_stops(struct tracees *tracees, pid_t first)
{
    /* Waiting for any thread goes through all of them, idle or not. */
    struct stop stop;
    if (first && stop_peek(first, &stop))
        dispatch_stop(tracees, stop);
    for (int i = 0; i < STOPS_AT_ONCE && !tracees->root_ended; i++) {
        if (!stop_peek(ANY_THREAD, &stop))
            return true;
        dispatch_stop(tracees, stop);
    }
    return false;
}

static void take_samples(struct tracees *tracees)
{
    for (struct stop stop; looks_await_stop(tracees, &stop);)
        dispatch_stop(tracees, stop);
    sampler_rest(tracees);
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

void loop_run(struct tracees *tracees, int socket)
{
    CLEANUP(waiter_done) struct waiter waiter;
    if (!waiter_init(&waiter, socket, sampler_news(tracees->sampler))) {
        queue_warning(tracees->queue,
                      "Nothing was profiled, since mextop cannot wait for the host: %s. Check `ulimit -n`.",
                      strerror(errno));
        return;
    }
    uint64_t start = clock_now(), next_report = start;
    uint64_t end = tracees->options->duration_ns ? start + tracees->options->duration_ns : UINT64_MAX;
    bool attaching = !tracees->options->command;
    for (struct news news = {.has_stops = true}; !news.must_end;) {
        bool drained = !news.has_stops || drain_stops(tracees, news.stopped);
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
        reaper_note_loop(false);
        news = waiter_wait(&waiter, drained && !tracees->root_ended ? deadline : now);
        reaper_note_loop(true);
        news.has_stops |= !drained;
        if (news.has_reset)
            sampler_reset(tracees->sampler);
    }
}
