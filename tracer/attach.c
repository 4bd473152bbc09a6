#include "tracer/attach.h"

#include "base/memory.h"
#include "base/old_systems.h"
#include "tracer/discover/refusal.h"
#include "tracer/discover/related_processes.h"
#include "tracer/hosts/hosts.h"
#include "tracer/os/reaper.h"
#include "tracer/probe/entry_events.h"
#include "tracer/probe/interruption.h"
#include "tracer/probe/scan.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_PASSES = 4,
    MOST_TRIES = 50 /* A try fails when it meets an exec. */
};

static bool is_zombie(pid_t tid)
{
    AUTO_FREE char *status = procfs_read(tid, "status", NULL);
    return strchr("ZX", *procfs_status_field(status, "State")); /* This is also true once it is gone. */
}

static pid_t find_live_thread(pid_t pid)
{
    size_t count;
    AUTO_FREE pid_t *tids = procfs_list_threads(pid, &count);
    for (size_t i = 0; i < count; i++)
        if (!is_zombie(tids[i]))
            return tids[i];
    return pid;
}

/* Opening hundreds of files takes a while. If that is done before the seize, no thread waits for it, and the
 * probes are in place moments after the process shows as traced. */
static void read_modules_ahead(struct tracees *tracees, pid_t tid)
{
    CLEANUP(maps_done) struct maps maps = {0};
    struct address_space *space = address_space_new(tid);
    if (space->memory >= 0 && maps_read(&maps, tid))
        address_space_scan(space, &tracees->modules, tid, &maps, tracees->queue);
    address_space_release(space);
}

/* A thread that is seized reports its new ones, so this ends once a pass finds none. */
static bool seize_other_threads(struct tracees *tracees, struct process *process, struct error *error)
{
    for (bool found = true; found;) {
        size_t count;
        AUTO_FREE pid_t *tids = procfs_list_threads(process->pid, &count);
        found = false;
        for (size_t i = 0; i < count; i++) {
            if (tracees_find_thread(tracees, tids[i]))
                continue;
            int cause = stop_seize(tids[i]) ? 0 : errno;
            if (cause && is_zombie(tids[i]))
                continue;
            if (cause && procfs_status_number(tids[i], "TracerPid", thread_id()) != thread_id())
                return refusal_explain(tids[i], cause, error);
            process_add_thread(process, tids[i], false);
            found = true;
        }
    }
    return true;
}

/* A try that meets an exec may leave threads of the new program seized, and the next try takes those over. */
static struct thread *try_until_seized(struct tracees *tracees, pid_t pid, struct error *error)
{
    for (int tries = 1; tries <= MOST_TRIES; tries++) {
        pid_t tid = find_live_thread(pid);
        int cause = stop_seize(tid) ? 0 : errno;
        if (cause && procfs_status_number(tid, "TracerPid", 0) != thread_id()) {
            if (tries < MOST_TRIES)
                continue;
            refusal_explain(tid, cause, error);
            return NULL;
        }
        struct process *process = tracees_add_process(tracees, pid, address_space_new(tid));
        struct thread *first = process_add_thread(process, tid, false);
        bool has_all = seize_other_threads(tracees, process, error);
        if (!has_all && tries == MOST_TRIES)
            return NULL;
        if (has_all && procfs_status_number(tid, "TracerPid", 0) == thread_id())
            return first;
        /* A thread that we had yet to seize has run another program, and ended all that we had. */
        while ((process = tracees_find_process(tracees, pid)))
            tracees_remove_thread(tracees, process->threads[0]);
    }
    fail(error, "process %d keeps starting other programs. Attach once it has settled", pid);
    return NULL;
}

/* Returns one of the process's threads. Between two tries we have no record of the process, but a further
 * exec may wait for us to reap its threads. */
static struct thread *seize_threads(struct tracees *tracees, pid_t pid, struct error *error)
{
    read_modules_ahead(tracees, find_live_thread(pid));
    reaper_add_process(pid);
    struct thread *thread = try_until_seized(tracees, pid, error);
    reaper_remove_process(pid);
    return thread;
}

static bool seize(struct tracees *tracees, pid_t pid, struct error *error)
{
    struct thread *first = seize_threads(tracees, pid, error);
    if (!first)
        return false;
    struct process *process = first->process;
    attach_request_sync(process);

    if (pid == tracees->root)
        queue_event(tracees->queue, (struct event){.type = EVENT_STARTED, .pid = pid}, NULL, 0);
    process_read_arguments(process, first->tid);
    process_announce(tracees, process);
    scan_modules(tracees, first);
    live_host_find_loaded(tracees, first);
    entry_events_report_new(tracees, process->space);
    process->space->routines.has_unseen_libraries = true;
    for (size_t i = 0; process->space->layout->has_entries && i < process->thread_count; i++) {
        process->threads[i]->shared->may_be_in_old_call = true;
        process->threads[i]->shared->reporter.counts_old_call = tracees->options->probes != PROBE_NONE;
    }
    return true;
}

/* A process that is seized reports its new children, so this ends once a pass finds none. */
static void seize_related_processes(struct tracees *tracees)
{
    bool found = true;
    for (int pass = 0; found && pass < MOST_PASSES; pass++) {
        size_t count;
        AUTO_FREE pid_t *members = related_processes_list(tracees->root, &count);
        found = false;
        for (size_t i = 0; i < count; i++) {
            struct error error;
            if (tracees_find_process(tracees, members[i]) ||
                procfs_status_number(members[i], "TracerPid", 0) == thread_id())
                continue;
            if (seize(tracees, members[i], &error))
                found = true;
            else if (process_looks_like_host(members[i]))
                queue_warning(tracees->queue, "A worker is left out of the profile: %s.", error.text);
        }
    }
}

bool attach_to_process(struct tracees *tracees, pid_t pid, struct error *error)
{
    tracees->root = (pid_t)procfs_status_number(pid, "Tgid", pid);
    if (!seize(tracees, tracees->root, error))
        return false;
    seize_related_processes(tracees);
    return true;
}

bool attach_is_settled(const struct tracees *tracees)
{
    for (size_t i = 0; i < tracees->process_count; i++) {
        const struct process *process = tracees->processes[i];
        bool matters = process->pid == tracees->root || process->announced_interest;
        for (size_t j = 0; matters && process->space->sync.is_needed && j < process->thread_count; j++)
            if (process->threads[j]->stop_requested)
                return false;
    }
    return true;
}

bool attach_request_sync(struct process *process)
{
    struct thread *chosen = NULL;
    enum disturbance least = WOULD_BE_CUT_SHORT;
    for (size_t i = 0; i < process->thread_count; i++)
        if (process->threads[i]->stop_requested || process->threads[i]->job_stopped)
            return !process->threads[i]->job_stopped;
    for (size_t i = 0; i < process->thread_count && least != UNNOTICED; i++) {
        struct thread_activity activity = thread_files_activity(&process->threads[i]->files);
        enum disturbance disturbance = interruption_disturbance(process->threads[i]->tid, &activity);
        if (disturbance < least) {
            least = disturbance;
            chosen = process->threads[i];
        }
    }
    if (chosen)
        thread_request_stop(chosen);
    return true;
}
