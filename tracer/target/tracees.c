#include "tracer/target/tracees.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct thread *tracees_find_thread(const struct tracees *tracees, pid_t tid)
{
    for (size_t i = 0; i < tracees->process_count; i++)
        for (size_t j = 0; j < tracees->processes[i]->thread_count; j++)
            if (tracees->processes[i]->threads[j]->tid == tid)
                return tracees->processes[i]->threads[j];
    return NULL;
}

struct process *tracees_find_process(const struct tracees *tracees, pid_t pid)
{
    for (size_t i = 0; i < tracees->process_count; i++)
        if (tracees->processes[i]->pid == pid)
            return tracees->processes[i];
    return NULL;
}

struct process *tracees_add_process(struct tracees *tracees, pid_t pid, struct address_space *space)
{
    struct process *process = memory_zeroed(sizeof *process);
    process->pid = pid;
    process->space = space;
    process->has_cpu_clock = clock_getcpuclockid(pid, &process->cpu_clock) == 0;
    *APPEND(tracees->processes, tracees->process_count) = process;
    return process;
}

struct thread *process_add_thread(struct process *process, pid_t tid, bool newborn)
{
    struct thread *thread = memory_zeroed(sizeof *thread);
    *thread = (struct thread){.tid = tid,
                              .inner_tid = procfs_inner_tid(tid),
                              .process = process,
                              .shared = shared_thread_new(process->pid, tid),
                              .sampling.active = true};
    thread_files_init(&thread->files, process->pid, tid);
    if (!newborn)
        thread_files_times(&thread->files, &thread->sampling.times);
    *APPEND(process->threads, process->thread_count) = thread;
    return thread;
}

struct thread_times thread_advance_times(struct thread *thread)
{
    struct sampling_state *sampling = &thread->sampling;
    struct thread_times before = sampling->times;
    thread_files_times(&thread->files, &sampling->times);
    struct thread_times growth = {clock_between(before.cpu_ns, sampling->times.cpu_ns),
                                  clock_between(before.queued_ns, sampling->times.queued_ns),
                                  sampling->times.runs - before.runs};
    sampling->unreported_cpu_ns += growth.cpu_ns;
    sampling->window_cpu_ns += growth.cpu_ns;
    thread->process->explained_ns += growth.cpu_ns;
    return growth;
}

void thread_request_stop(struct thread *thread)
{
    if (!thread->stop_requested)
        stop_request(thread->tid);
    thread->stop_requested = true;
}

static void report_thread(struct tracees *tracees, struct thread *thread)
{
    if (!thread->process->arguments || (thread->name[0] && !thread->sampling.unreported_cpu_ns))
        return;
    AUTO_FREE char *name = procfs_read(thread->tid, "comm", NULL);
    if (name)
        snprintf(thread->name, sizeof thread->name, "%.*s", (int)strlen(name) - 1, name);
    struct event event = {.type = EVENT_THREAD,
                          .pid = thread->process->pid,
                          .tid = thread->tid,
                          .thread = {thread->sampling.unreported_cpu_ns}};
    queue_event(tracees->queue, event, thread->name, strlen(thread->name) + 1);
    thread->sampling.unreported_cpu_ns = 0;
}

static pid_t outer_tid(const struct process *process, pid_t inner_tid)
{
    for (size_t i = 0; i < process->thread_count; i++)
        if (process->threads[i]->inner_tid == inner_tid)
            return process->threads[i]->tid;
    return inner_tid;
}

void process_report_intervals(struct tracees *tracees, struct process *process)
{
    struct call_counters *counters = &process->space->counters;
    if (process->announced_gpu_agent && *tracees->options->gpu_socket)
        counters_list_every_call(counters);
    for (struct event event; counters_next_call(counters, &event);) {
        event.pid = process->pid;
        event.tid = outer_tid(process, event.tid);
        if (queue_has_room(tracees->queue))
            queue_event(tracees->queue, event, NULL, 0);
        else
            counters->has_lost_calls = true;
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

/* Open calls are read first, so one that ends meanwhile is told twice and not never. */
static void report_calls(struct tracees *tracees, struct process *process)
{
    struct call_counters *counters = &process->space->counters;
    bool is_for_gpu = process->announced_gpu_agent && process->space->users == 1;
    uint64_t settled = clock_now() - 30 * MILLISECOND; /* a thread may be held up between the two */
    counters_report_totals(counters, process->pid, tracees->queue);
    table_link_update(tracees, process->space);
    for (size_t i = 0; is_for_gpu && i < process->thread_count; i++)
        report_open_calls(tracees, process->threads[i], EVENT_OPEN_CALL);
    process_report_intervals(tracees, process);
    if (is_for_gpu)
        queue_event(tracees->queue,
                    (struct event){EVENT_CALLS_KNOWN, .time = settled, .pid = process->pid,
                                   .calls_known = {counters->lists_every_call && counters->has_lost_calls}},
                    NULL, 0);
    counters->has_lost_calls = false;
}

void process_report(struct tracees *tracees, struct process *process)
{
    report_calls(tracees, process);
    for (size_t i = 0; i < process->thread_count; i++) {
        /* With no samples, nothing else reads the times. */
        if (!tracees->options->rate_hz)
            thread_advance_times(process->threads[i]);
        report_thread(tracees, process->threads[i]);
    }
}

static void remove_process(struct tracees *tracees, struct process *process)
{
    if (process->space->users == 1)
        report_calls(tracees, process);
    address_space_release(process->space);
    size_t at = 0;
    while (tracees->processes[at] != process)
        at++;
    tracees->processes[at] = tracees->processes[--tracees->process_count];
    free(process->arguments);
    free(process->threads);
    free(process);
}

void tracees_remove_thread(struct tracees *tracees, struct thread *thread)
{
    struct process *process = thread->process;
    thread_advance_times(thread);
    report_thread(tracees, thread);
    if (counters_has_thread(&process->space->counters, thread->inner_tid)) {
        process_report_intervals(tracees, process);
        report_open_calls(tracees, thread, EVENT_CALL);
    }
    counters_end_thread(&process->space->counters, thread->inner_tid);

    size_t at = 0;
    while (process->threads[at] != thread)
        at++;
    process->threads[at] = process->threads[--process->thread_count];
    thread->shared->ended = true;
    shared_thread_release(thread->shared);
    thread_files_done(&thread->files);
    free(thread);
    if (!process->thread_count)
        remove_process(tracees, process);
}

void process_read_arguments(struct process *process, pid_t live_tid)
{
    enum {
        LONGEST_COMMAND = 16 << 10
    };
    free(process->arguments);
    process->arguments_size = 0;
    process->arguments = procfs_read(live_tid, "cmdline", &process->arguments_size) ?: memory_zeroed(1);
    /* A process that rewrites its title may leave the last NUL out. */
    size_t size = MIN(process->arguments_size, LONGEST_COMMAND);
    if (size && process->arguments[size - 1])
        process->arguments[size++] = '\0';
    process->arguments_size = size;
}

bool process_has_news(const struct process *process)
{
    const struct layout *layout = process->space->layout;
    return layout->host != process->announced_host ||
           layout_is_of_interest(layout) != process->announced_interest ||
           layout->has_cuda_driver != process->announced_cuda_driver ||
           layout->has_gpu_agent != process->announced_gpu_agent;
}

void process_announce(struct tracees *tracees, struct process *process)
{
    process->announced_cuda_driver = process->space->layout->has_cuda_driver;
    process->announced_gpu_agent = process->space->layout->has_gpu_agent;
    process->announced_host = process->space->layout->host;
    process->announced_interest = layout_is_of_interest(process->space->layout);
    const char *host = process->announced_host ? process->announced_host->id : "other";
    size_t size = strlen(host) + 1 + process->arguments_size;
    AUTO_FREE char *tail = memory_resize(NULL, size);
    memcpy(stpcpy(tail, host) + 1, process->arguments, process->arguments_size);
    struct event event = {.type = EVENT_PROCESS,
                          .pid = process->pid,
                          .process = {process->announced_interest, process->is_copy,
                                      process->announced_cuda_driver, process->announced_gpu_agent}};
    queue_event(tracees->queue, event, tail, size);
}
