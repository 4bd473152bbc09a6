#include "tracer/dispatch.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/faults/crashes.h"
#include "tracer/faults/guard_faults.h"
#include "tracer/faults/watchpoints.h"
#include "tracer/follow.h"
#include "tracer/probe/interruption.h"
#include "tracer/probe/notification.h"
#include "tracer/probe/own_fault.h"
#include "tracer/probe/privilege.h"
#include "tracer/probe/probes.h"
#include "tracer/probe/scan.h"
#include "tracer/progress.h"
#include "tracer/sample/samples.h"
#include "tracer/signal_routing.h"
#include "wire/sighting.h"

#include <sys/ptrace.h>
#include <unistd.h>

static bool take_early_stop(struct tracees *tracees, pid_t tid, struct stop *stop)
{
    for (size_t i = 0; i < tracees->early_stop_count; i++) {
        if (tracees->early_stops[i].stop.tid == tid) {
            *stop = tracees->early_stops[i].stop;
            tracees->early_stops[i] = tracees->early_stops[--tracees->early_stop_count];
            return true;
        }
    }
    return false;
}

static void on_end(struct tracees *tracees, struct thread *thread, const struct stop *stop)
{
    struct stop early;
    take_early_stop(tracees, stop->tid, &early);
    /* A leader that had exited before the attach is not traced, and reports nothing. */
    bool ends_root = stop->tid == tracees->root ||
                     (thread && thread->process->pid == tracees->root && thread->process->thread_count == 1);
    if (thread && thread->process->crash.held) {
        progress_report_intervals(tracees, thread->process);
        crashes_see_end(tracees, thread, stop);
    }
    if (thread)
        progress_end_thread(tracees, thread);
    /* The root is not reaped here. It passes to the view, which so learns its status even if we are
     * killed. */
    if (stop->tid != tracees->root)
        stop_consume(stop);
    if (!ends_root)
        return;
    struct event event = {.type = EVENT_HOST_EXIT, .pid = tracees->root};
    *(stop->kind == STOP_EXITED ? &event.host_exit.code : &event.host_exit.signal) = stop->value;
    queue_event(tracees->queue, event, NULL, 0);
    tracees->root_ended = true;
}

static void resume(struct tracees *tracees, struct thread *thread, const struct stop *stop, int signal)
{
    thread->parked = false;
    thread->space_revision = thread->process->space->revision;
    if (thread->moved_on)
        return;
    if (thread->leaving ||
        (tracees->is_detaching && (stop->kind == STOP_JOB_CONTROL || !notification_is_due(thread)))) {
        stop_detach(thread->tid, signal);
        progress_end_thread(tracees, thread);
    } else if (stop->kind == STOP_JOB_CONTROL) {
        stop_stay_stopped(thread->tid);
    } else {
        stop_resume(thread->tid, signal);
    }
}

/* Whoever has signalled the host may have signalled mextop too, which must not pass that on. */
static void tell_relay(const struct tracees *tracees, const struct thread *thread, int signal)
{
    const struct tracer_options *options = tracees->options;
    siginfo_t info;
    if (signal && options->relay && thread->process->pid == tracees->root &&
        ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) == 0 &&
        (info.si_code == SI_USER || info.si_code == SI_QUEUE) && info.si_pid != options->relay)
        (void)!write(options->sightings, &(struct sighting){OBSERVER_TRACER, signal, clock_now()},
                     sizeof(struct sighting));
}

/* Deals with a signal that the host is not to get. */
static bool is_ours(struct tracees *tracees, struct thread *thread, int signal, registers *values)
{
    siginfo_t info;
    if (tracees->options->check && ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) == 0 &&
        (watchpoints_claim(tracees, thread, &info, values) ||
         guard_faults_claim(tracees, thread, &info, values)))
        return true;
    return notification_claim(tracees, thread, signal, values);
}

static void on_stop(struct tracees *tracees, struct thread *thread, const struct stop *stop)
{
    /* Any stop answers a request for one. */
    bool sampled = thread->sampling.step == LOOK_AWAITS_STOP && !tracees->is_detaching;
    uint64_t began = clock_now();
    thread->sampling.step = LOOK_NONE;
    thread->stop_requested = thread->moved_on = false;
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
    if (stop->kind == STOP_SIGNAL && !is_ours(tracees, thread, stop->value, &values))
        signal = stop->value;
    else if (stop->kind == STOP_SPAWNED)
        child = follow_child(tracees, thread, stop_new_thread(stop), &values);
    else if (stop->kind == STOP_EXEC
                 ? !privilege_after_exec(tracees, thread, &values)
                 : stop->kind == STOP_INTERRUPTED && thread->process->space->sync.is_needed)
        probes_sync(tracees, thread);
    own_fault_report(tracees, thread, signal, &at_stop);
    tell_relay(tracees, thread, signal);
    if (crashes_may_be_one(tracees, thread, signal)) {
        /* The call of an earlier fault may have ended. */
        progress_report_intervals(tracees, thread->process);
        crashes_see_signal(tracees, thread, &at_stop);
    }
    /* This comes after the sync, which may have mapped the code that it needs. */
    if (!was_job_stopped && !thread->moved_on)
        interruption_finish_transfer(thread, stop, &at_stop);

    sampled &= !thread->moved_on && !thread->leaving;
    if (sampled && stop->kind == STOP_INTERRUPTED)
        sampled = !samples_pass_over_if_unmoved(tracees, thread, &at_stop);
    if (sampled) {
        scan_for_address(tracees, thread, arch_pc(&at_stop));
        samples_capture(tracees, thread, &at_stop);
    }
    if (stop->kind == STOP_SPAWNED || (stop->kind == STOP_SIGNAL && !signal))
        thread->sampling.resumed_pc = arch_pc(&values);
    if (child)
        child->sampling.resumed_pc = arch_pc(&values);
    samples_note_pause(thread, began, sampled && stop->kind == STOP_INTERRUPTED);
    resume(tracees, thread, stop, signal_routing_decide(thread, signal));
    if (sampled)
        samples_submit(tracees, thread);

    struct stop early;
    if (child && take_early_stop(tracees, child->tid, &early))
        on_stop(tracees, child, &early);
}

void dispatch_stop(struct tracees *tracees, struct stop stop)
{
    struct thread *thread =
        stop.kind == STOP_EXEC ? follow_exec(tracees, &stop) : tracees_find_thread(tracees, stop.tid);
    if (stop.kind == STOP_EXITED || stop.kind == STOP_KILLED) {
        on_end(tracees, thread, &stop);
    } else if (thread && stop.kind != STOP_FOREIGN) {
        on_stop(tracees, thread, &stop);
    } else {
        stop_consume(&stop);
        if (stop.kind != STOP_FOREIGN)
            *APPEND(tracees->early_stops, tracees->early_stop_count) = (struct early_stop){stop, clock_now()};
    }
}

void dispatch_orphans(struct tracees *tracees, uint64_t waited_ns)
{
    for (size_t i = 0; i < tracees->early_stop_count;) {
        struct stop stop = tracees->early_stops[i].stop;
        if (clock_now() - tracees->early_stops[i].since < waited_ns) {
            i++;
            continue;
        }
        take_early_stop(tracees, stop.tid, &stop);
        on_stop(tracees, follow_orphan(tracees, stop.tid), &stop);
    }
}
