#include "tracer/follow.h"

#include "base/old_systems.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/probes.h"
#include "tracer/progress.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

/* clone3's argument starts with these fields. */
struct clone_request {
    uint64_t flags, unused[4], stack, stack_size, thread_pointer;
};

static struct clone_request read_request(const struct thread *parent, pid_t child, const registers *values)
{
    struct clone_request request = {0};
    if (!arch_is_native(values))
        request.flags = procfs_status_number(child, "Tgid", child) == child ? 0 : CLONE_VM | CLONE_THREAD;
    else if (arch_syscall_number(values) == SYS_clone3)
        remote_read(parent->process->space->memory, arch_syscall_argument(values, 0), &request,
                    sizeof request);
    else if (arch_syscall_number(values) == SYS_clone)
        request = (struct clone_request){.flags = arch_syscall_argument(values, 0),
                                         .stack = arch_syscall_argument(values, 1),
                                         .thread_pointer = arch_syscall_argument(values, 4)};
    else if (arch_syscall_number(values) == SYS_vfork)
        request.flags = CLONE_VM;
    return request;
}

static bool is_ours(pid_t tid)
{
    struct stop stop;
    return stop_peek(tid, &stop) || errno != ECHILD;
}

static bool has_stopped_early(const struct tracees *tracees, pid_t tid)
{
    for (size_t i = 0; i < tracees->early_stop_count; i++)
        if (tracees->early_stops[i].stop.tid == tid)
            return true;
    return false;
}

struct thread *follow_child(struct tracees *tracees, struct thread *parent, pid_t tid,
                            const registers *values)
{
    if (!tid || tracees_find_thread(tracees, tid) || !is_ours(tid))
        return NULL;
    struct clone_request request = read_request(parent, tid, values);
    uint64_t flags = request.flags;
    /* The agent knows a thread by this pointer, and its last owner's exit may not have reached us yet. */
    if (flags & CLONE_VM && flags & CLONE_SETTLS)
        counters_end_thread_with_key(&parent->process->space->counters, request.thread_pointer);
    const struct process *origin = parent->process;
    struct process *process = parent->process;
    if (!(flags & CLONE_THREAD)) {
        origin->space->users += (flags & CLONE_VM) != 0;
        process = tracees_add_process(tracees, tid,
                                      flags & CLONE_VM
                                          ? origin->space
                                          : address_space_copy(origin->space, tid, parent->space_revision));
    }
    struct thread *child = process_add_thread(process, tid, true);
    child->stop_requested = true; /* The kernel stops a new thread for us. */
    child->parked = has_stopped_early(tracees, tid);
    /* clone's child pops two words before it calls anything. */
    if (request.stack)
        child->stack_top = request.stack + request.stack_size + 2 * sizeof(uint64_t);
    if (process == origin)
        return child;

    process->is_copy = true;
    process->rank = origin->rank;
    process_read_arguments(process, tid);
    process_announce(tracees, process);
    if (!(flags & CLONE_VM)) {
        control_page_reset(process->space); /* Kernels before 4.14 do not wipe the control page. */
        child->shared->may_be_in_old_call = origin->space->layout->has_entries;
        /* The fork may have copied patches just before we removed the parent's. */
        if (tracees->is_detaching)
            probes_remove_all(tracees, child);
    }
    return child;
}

struct thread *follow_orphan(struct tracees *tracees, pid_t tid)
{
    pid_t pid = (pid_t)procfs_status_number(tid, "Tgid", tid);
    struct process *process = tracees_find_process(tracees, pid);
    if (process)
        return process_add_thread(process, tid, true);

    process = tracees_add_process(tracees, pid, address_space_new(tid));
    struct thread *thread = process_add_thread(process, tid, true);
    thread->parked = true;
    process_read_arguments(process, tid);
    process_announce(tracees, process);
    if (tracees->is_detaching)
        probes_remove_all(tracees, thread);
    return thread;
}

struct thread *follow_exec(struct tracees *tracees, const struct stop *stop)
{
    pid_t pid = stop->tid;
    /* If the thread has changed its id, the kernel refuses every request until we have consumed this stop. */
    stop_consume(stop);
    /* A thread that execs takes the leader's id, and neither of the two reports an exit. */
    for (struct process *old; (old = tracees_find_process(tracees, pid));) {
        struct thread *thread = old->threads[0];
        /* Its /proc files may now describe another thread, whose times must not count as growth. */
        if (old->thread_count > 1 || thread->tid != pid) {
            thread->sampling.times = (struct thread_times){UINT64_MAX, UINT64_MAX, 0};
            thread->sampling.reported_system_ns = UINT64_MAX;
        }
        progress_end_thread(tracees, thread);
    }
    struct process *process = tracees_add_process(tracees, pid, address_space_new(pid));
    struct thread *thread = process_add_thread(process, pid, false);
    thread->parked = true;
    process_read_arguments(process, pid);
    process_announce(tracees, process);
    return thread;
}
