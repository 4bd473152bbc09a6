#include "tracer/dispatch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/follow.h"
#include "tracer/probe/interruption.h"
#include "tracer/probe/privilege.h"
#include "tracer/probe/probes.h"
#include "tracer/sample/sampler.h"

static bool take_early_stop(struct trace *trace, pid_t tid, struct stop *stop)
{
    for (size_t i = 0; i < trace->early_stop_count; i++) {
        if (trace->early_stops[i].stop.tid == tid) {
            *stop = trace->early_stops[i].stop;
            trace->early_stops[i] = trace->early_stops[--trace->early_stop_count];
            return true;
        }
    }
    return false;
}

static void on_end(struct trace *trace, struct thread *thread, const struct stop *stop)
{
    struct stop early;
    take_early_stop(trace, stop->tid, &early);
    /* A leader that had exited before the attach is not traced, and reports nothing. */
    bool ends_root = stop->tid == trace->root ||
                     (thread && thread->process->pid == trace->root && thread->process->thread_count == 1);
    if (thread)
        trace_remove_thread(trace, thread);
    /* The root is not reaped here: it falls to the view, which so learns its status even if we are killed. */
    if (stop->tid != trace->root)
        stop_consume(stop);
    if (!ends_root)
        return;
    struct event event = {.type = EVENT_HOST_EXIT, .pid = trace->root};
    *(stop->kind == STOP_EXITED ? &event.host_exit.code : &event.host_exit.signal) = stop->value;
    queue_event(trace->queue, event, NULL, 0);
    trace->root_ended = true;
}

static bool is_a_crash(const struct trace *trace, const struct thread *thread, int signal)
{
    const struct layout *layout = thread->process->space->layout;
    bool fatal = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
                 signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
    return fatal && (layout_is_of_interest(layout) || thread->process->pid == trace->root) &&
           procfs_disposition(thread->tid, signal) == DISPOSITION_DEFAULT;
}

static void resume(struct trace *trace, struct thread *thread, const struct stop *stop, int signal)
{
    thread->parked = false;
    thread->space_revision = thread->process->space->revision;
    if (thread->moved_on)
        return;
    if (thread->leaving ||
        (trace->letting_go && (stop->kind == STOP_JOB_CONTROL || !probes_signal_is_due(thread)))) {
        stop_let_go(thread->tid, signal);
        trace_remove_thread(trace, thread);
    } else if (stop->kind == STOP_JOB_CONTROL) {
        stop_stay_stopped(thread->tid);
    } else {
        stop_resume(thread->tid, signal);
    }
}

static void on_stop(struct trace *trace, struct thread *thread, const struct stop *stop)
{
    /* Any stop answers a request for one. */
    bool sampled = thread->watch.wants_sample && !trace->letting_go;
    thread->watch.wants_sample = thread->stop_requested = thread->moved_on = false;
    registers values;
    if (!arch_get_registers(thread->tid, &values))
        return;
    bool was_job_stopped = thread->job_stopped;
    thread->job_stopped = stop->kind == STOP_JOB_CONTROL;
    if (!was_job_stopped)
        interruption_hide_error(thread, stop, &values);

    const registers at_stop = values;
    int signal = 0;
    struct thread *child = NULL;
    if (stop->kind == STOP_SIGNAL && !probes_claim_signal(trace, thread, stop->value, &values))
        signal = stop->value;
    else if (stop->kind == STOP_SPAWNED)
        child = lineage_add_child(trace, thread, stop_new_thread(stop), &values);
    else if (stop->kind == STOP_EXEC ||
             (stop->kind == STOP_INTERRUPTED && thread->process->space->needs_sync))
        probes_sync(trace, thread);

    if (stop->kind == STOP_EXEC)
        privilege_after_exec(trace, thread);
    if (signal && is_a_crash(trace, thread, signal))
        sampler_capture_crash(trace, thread, &at_stop, signal);
    /* After the sync, which may have mapped the code that this needs. */
    if (!was_job_stopped && !thread->moved_on)
        interruption_finish_transfer(thread, stop, &at_stop);

    sampled &= !thread->moved_on && !thread->leaving;
    if (sampled) {
        probes_search_for(trace, thread, at_stop.rip);
        sampler_capture(trace, thread, &at_stop);
    }
    resume(trace, thread, stop, signal);
    if (sampled)
        sampler_submit(trace, thread);

    struct stop early;
    if (child && take_early_stop(trace, child->tid, &early))
        on_stop(trace, child, &early);
}

void dispatch_stop(struct trace *trace, struct stop stop)
{
    struct thread *thread =
        stop.kind == STOP_EXEC ? lineage_exec(trace, &stop) : trace_find_thread(trace, stop.tid);
    if (stop.kind == STOP_EXITED || stop.kind == STOP_KILLED) {
        on_end(trace, thread, &stop);
    } else if (thread && stop.kind != STOP_FOREIGN) {
        on_stop(trace, thread, &stop);
    } else {
        stop_consume(&stop);
        if (stop.kind != STOP_FOREIGN)
            *APPEND(trace->early_stops, trace->early_stop_count) = (struct early_stop){stop, clock_now()};
    }
}

void dispatch_orphans(struct trace *trace, uint64_t waited_ns)
{
    for (size_t i = 0; i < trace->early_stop_count;) {
        struct stop stop = trace->early_stops[i].stop;
        if (clock_now() - trace->early_stops[i].since < waited_ns) {
            i++;
            continue;
        }
        take_early_stop(trace, stop.tid, &stop);
        on_stop(trace, lineage_add_orphan(trace, stop.tid), &stop);
    }
}
