#include "tracer/progress.h"

#include "base/clock.h"
#include "tracer/faults/crashes.h"
#include "tracer/probe/table_link.h"
#include "tracer/sample/sampler.h"

#include <string.h>

static void report_thread(struct tracees *tracees, struct thread *thread)
{
    struct sampling_state *sampling = &thread->sampling;
    if (!thread->process->arguments || (thread->name[0] && !sampling->unreported.cpu_ns))
        return;
    struct thread_status status = thread_files_status(&thread->files);
    if (status.cpu >= 0)
        memcpy(thread->name, status.name, sizeof thread->name);
    uint64_t system_ns = clock_between(sampling->reported_system_ns, status.system_ns);
    uint32_t cpus = layout_is_of_interest(thread->process->space->layout)
                        ? allowed_cpus_add(&tracees->allowed_cpus, thread->tid)
                        : 0;
    struct event event = {.type = EVENT_THREAD,
                          .pid = thread->process->pid,
                          .tid = thread->tid,
                          .thread = {sampling->unreported.cpu_ns, system_ns, sampling->unreported.queued_ns,
                                     sampling->unreported_pause_ns, status.faults, status.resident_bytes,
                                     cpus}};
    queue_event(tracees->queue, event, thread->name, strlen(thread->name) + 1);
    sampling->cpu = status.cpu;
    sampling->reported_system_ns += system_ns;
    sampling->unreported = (struct thread_times){0};
    sampling->unreported_pause_ns = 0;
}

static pid_t outer_tid(const struct process *process, pid_t inner_tid)
{
    for (size_t i = 0; i < process->thread_count; i++)
        if (process->threads[i]->inner_tid == inner_tid)
            return process->threads[i]->tid;
    return inner_tid;
}

void progress_report_intervals(struct tracees *tracees, struct process *process)
{
    struct call_counters *counters = &process->space->counters;
    if (process->announced_gpu_agent && *tracees->options->gpu_socket)
        counters_list_every_call(counters);
    for (struct event event; counters_next_call(counters, &event);) {
        event.pid = process->pid;
        event.tid = outer_tid(process, event.tid);
        crashes_see_call(tracees, process, &event);
        if (queue_has_room(tracees->queue))
            queue_event(tracees->queue, event, NULL, 0);
        else
            tracees->queue->has_lost_calls = counters->has_lost_calls = true;
    }
}

static void report_open_calls(struct tracees *tracees, const struct thread *thread, enum event_type type)
{
    struct event call;
    for (uint32_t depth = 0;
         counters_open_call(&thread->process->space->counters, thread->inner_tid, depth, &call); depth++) {
        call.type = type;
        call.pid = thread->process->pid;
        call.tid = thread->tid;
        queue_event(tracees->queue, call, NULL, 0);
    }
}

/* Open calls are read before finished ones, so a call that ends meanwhile is reported twice and not lost. */
static void report_calls(struct tracees *tracees, struct process *process)
{
    struct call_counters *counters = &process->space->counters;
    bool is_for_gpu = process->announced_gpu_agent && process->space->users == 1;
    /* A thread may be delayed between timing a call and listing it, so the last moments are not yet
     * certain. */
    uint64_t settled = clock_now() - 30 * MILLISECOND;
    counters_report_totals(counters, process->pid, tracees->queue);
    table_link_update(tracees, process->space);
    for (size_t i = 0; is_for_gpu && i < process->thread_count; i++)
        report_open_calls(tracees, process->threads[i], EVENT_OPEN_CALL);
    progress_report_intervals(tracees, process);
    if (is_for_gpu)
        queue_event(
            tracees->queue,
            (struct event){
                EVENT_CALLS_KNOWN, .time = settled, .pid = process->pid,
                .calls_known = {counters->lists_every_call && counters->has_lost_calls ? clock_now() : 0}},
            NULL, 0);
    counters->has_lost_calls = false;
}

void progress_report(struct tracees *tracees, struct process *process)
{
    report_calls(tracees, process);
    crashes_look_again(tracees, process);
    for (size_t i = 0; i < process->thread_count; i++) {
        /* With no samples, nothing else reads the times. */
        if (!tracees->options->rate_hz)
            thread_advance_times(process->threads[i]);
        report_thread(tracees, process->threads[i]);
    }
}

void progress_end_thread(struct tracees *tracees, struct thread *thread)
{
    struct process *process = thread->process;
    sampler_end_thread(tracees, thread);
    report_thread(tracees, thread);
    if (counters_has_thread(&process->space->counters, thread->inner_tid)) {
        progress_report_intervals(tracees, process);
        report_open_calls(tracees, thread, EVENT_CALL);
    }
    counters_end_thread(&process->space->counters, thread->inner_tid);
    if (process->thread_count == 1 && process->space->users == 1)
        report_calls(tracees, process);
    tracees_remove_thread(tracees, thread);
}
