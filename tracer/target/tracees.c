#include "tracer/target/tracees.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/os/reaper.h"
#include "wire/gpu.h"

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
    process->rank = NO_RANK;
    process->space = space;
    process->sampling.has_cpu_clock = clock_getcpuclockid(pid, &process->sampling.cpu_clock) == 0;
    *APPEND(tracees->processes, tracees->process_count) = process;
    reaper_add_process(pid);
    return process;
}

struct thread *process_add_thread(struct process *process, pid_t tid, bool newborn)
{
    struct thread *thread = memory_zeroed(sizeof *thread);
    *thread = (struct thread){.tid = tid,
                              .inner_tid = procfs_inner_tid(tid),
                              .process = process,
                              .shared = shared_thread_new(process->pid, tid),
                              .sampling.cpu = -1};
    thread_files_init(&thread->files, process->pid, tid);
    if (!newborn) {
        thread_files_times(&thread->files, &thread->sampling.times);
        thread->sampling.reported_system_ns = thread_files_status(&thread->files).system_ns;
    }
    *APPEND(process->threads, process->thread_count) = thread;
    process_set_active(process, thread, true);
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
    sampling->unreported.cpu_ns += growth.cpu_ns;
    sampling->unreported.queued_ns += growth.queued_ns;
    thread->process->sampling.explained_ns += growth.cpu_ns;
    return growth;
}

void thread_request_stop(struct thread *thread)
{
    if (!thread->stop_requested)
        stop_request(thread->tid);
    thread->stop_requested = true;
}

bool thread_is_ours(const struct thread *thread)
{
    return thread->process->announced_gpu_agent && strcmp(thread->name, GPU_THREAD_NAME) == 0;
}

static size_t place_of(const struct process *process, const struct thread *thread)
{
    size_t at = 0;
    while (process->threads[at] != thread)
        at++;
    return at;
}

void process_set_active(struct process *process, struct thread *thread, bool is_active)
{
    size_t at = place_of(process, thread), *count = &process->sampling.active_count;
    if ((at < *count) == is_active)
        return;
    size_t edge = is_active ? (*count)++ : --*count;
    process->threads[at] = process->threads[edge];
    process->threads[edge] = thread;
}

static void remove_process(struct tracees *tracees, struct process *process)
{
    reaper_remove_process(process->pid);
    address_space_release(process->space);
    size_t at = 0;
    while (tracees->processes[at] != process)
        at++;
    tracees->processes[at] = tracees->processes[--tracees->process_count];
    free(process->arguments);
    free(process->threads);
    free(process->rerouted);
    free(process->crash.held);
    free(process);
}

void tracees_remove_thread(struct tracees *tracees, struct thread *thread)
{
    struct process *process = thread->process;
    process_set_active(process, thread, false);
    size_t at = place_of(process, thread);
    process->threads[at] = process->threads[--process->thread_count];
    thread->shared->ended = true;
    shared_thread_release(thread->shared);
    thread_files_done(&thread->files);
    watchpoints_free(thread->watchpoints);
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
    if (!process->is_copy)
        process->rank = placement_rank_of(live_tid);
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
                                      process->announced_cuda_driver, process->announced_gpu_agent,
                                      process->rank != NO_RANK, process->rank}};
    queue_event(tracees->queue, event, tail, size);
}
