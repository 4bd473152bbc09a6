#include "tracer/dispatch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/lineage.h"
#include "tracer/probes.h"
#include "tracer/sampler.h"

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
    if (thread)
        trace_remove_thread(trace, thread);
    if (stop->tid != trace->root) {
        stop_consume(stop);
        return;
    }
    /* The root is not reaped here: it falls to the view, which so learns its status even if we are killed. */
    struct event event = {.type = EVENT_HOST_EXIT, .pid = stop->tid};
    *(stop->kind == STOP_EXITED ? &event.host_exit.code : &event.host_exit.signal) = stop->value;
    queue_event(trace->queue, event, NULL, 0);
    trace->root_ended = true;
}

static bool stops_the_job(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* Being traced, a sleeper is woken even by signals that it ignores. After a job-control stop, EINTR is
 * what it would get without us. */
static void hide_interruption(const struct thread *thread, const struct stop *stop, registers *values)
{
    bool ours = stop->kind == STOP_SIGNAL ? !stops_the_job(stop->value) : stop->kind == STOP_INTERRUPTED;
    if (ours && !thread->job_stopped && arch_hide_interruption(values))
        arch_set_registers(thread->tid, values);
}

static void resume(struct trace *trace, struct thread *thread, const struct stop *stop, int signal)
{
    thread->parked = false;
    if (thread->moved_on)
        return;
    if (trace->letting_go && (stop->kind == STOP_JOB_CONTROL || !probes_signal_is_due(thread))) {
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
    hide_interruption(thread, stop, &values);
    thread->job_stopped = stop->kind == STOP_JOB_CONTROL;

    const registers at_stop = values;
    int signal = 0;
    struct thread *child = NULL;
    if (stop->kind == STOP_SIGNAL && !probes_claim_signal(trace, thread, stop->value, &values))
        signal = stop->value;
    else if (stop->kind == STOP_SPAWNED)
        child = lineage_add_child(trace, thread, stop_other_thread(stop), &values);
    else if (stop->kind == STOP_EXEC ||
             (stop->kind == STOP_INTERRUPTED && thread->process->space->needs_sync))
        probes_sync(trace, thread);

    sampled &= !thread->moved_on;
    if (sampled)
        sampler_capture(trace, thread, &at_stop);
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
        stop.kind == STOP_EXEC ? lineage_exec(trace, stop.tid) : trace_find_thread(trace, stop.tid);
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
