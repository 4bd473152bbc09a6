#include "tracer/faults/crashes.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "tracer/faults/crash_causes.h"
#include "tracer/faults/fault_events.h"
#include "tracer/sample/samples.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>

/* A handler that has not returned by then is showing a dialog or a prompt. */
#define LONG_IN_HANDLER SECOND

enum {
    ENDLESS_REPEATS = 100,
    FIRST_STATUS_OF_DEATH = 128 /* Shells give such statuses for signals, and MATLAB gives 255. */
};

bool crashes_may_be_one(const struct tracees *tracees, const struct thread *thread, int signal)
{
    bool is_fatal = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
                    signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
    return is_fatal && !thread->process->crash.has_ended &&
           (layout_is_of_interest(thread->process->space->layout) || thread->process->pid == tracees->root);
}

/* Returns the frame that the innermost signal struck, or the number of frames if no handler is running. */
static size_t interrupted_frame(const struct native_stack *stack)
{
    size_t found = stack->count;
    for (size_t frame = 0; frame < stack->count && found == stack->count; frame++)
        found = stack->frames[frame].interrupted ? frame : found;
    return found;
}

static bool is_in_handler(const struct native_stack *stack, remote_address pc)
{
    for (size_t frame = 0; frame < stack->count; frame++)
        if (stack->frames[frame].interrupted && stack->frames[frame].pc == pc)
            return true;
    return false;
}

static bool is_open(const struct process *process, const struct thread *thread, uint64_t call_id)
{
    struct event call;
    for (uint32_t depth = 0; counters_open_call(&process->space->counters, thread->inner_tid, depth, &call);
         depth++)
        if (call.call.id == call_id)
            return true;
    return false;
}

static struct thread *caller_of(const struct process *process, uint64_t call_id)
{
    for (size_t i = 0; call_id && i < process->thread_count; i++)
        if (is_open(process, process->threads[i], call_id))
            return process->threads[i];
    return NULL;
}

static void drop(struct crash_state *crash)
{
    if (crash->held)
        crash->routine[crash->routine_count++ % ROUTINE_FAULTS] = crash->pc;
    free(crash->held);
    crash->held = NULL;
}

static void report(struct tracees *tracees, struct crash_state *crash, bool has_survived)
{
    crash->held->crash.facts.has_survived = has_survived;
    crash->has_ended = !has_survived;
    queue_event(tracees->queue, *crash->held, event_tail(crash->held), crash->held->tail_size);
    free(crash->held);
    crash->held = NULL;
}

/* A JVM faults in code that it has generated, and in its own library. */
static bool is_routine(const struct thread *thread, const siginfo_t *info, remote_address pc)
{
    const struct crash_state *crash = &thread->process->crash;
    for (size_t i = 0; i < MIN(crash->routine_count, ROUTINE_FAULTS); i++)
        if (crash->routine[i] == pc)
            return true;
    if (info->si_signo == SIGABRT)
        return info->si_code != SI_TKILL;
    if (info->si_code <= 0 || info->si_signo == SIGTRAP || info->si_signo == SIGSYS)
        return true;
    const struct mapping *mapping = layout_find(thread->process->space->layout, pc);
    if (mapping && (mapping->module || mapping->ours))
        return !mapping->ours && text_matches(text_file_name(mapping->module->path), "lib@(jvm|j9*).so");
    return (remote_address)info->si_addr != pc;
}

/* Octave's handler returns from a division by zero, which then faults again. A handler can mend a page, so
 * only other faults count. */
static bool is_endless(struct crash_state *crash, int signal, const registers *values)
{
    uint64_t hash = table_hash(values, sizeof *values, 0);
    crash->repeats = hash == crash->last_registers ? crash->repeats + 1 : 0;
    crash->last_registers = hash;
    return crash->repeats == ENDLESS_REPEATS && (signal == SIGFPE || signal == SIGILL);
}

static void write_script(FILE *tail, const struct script_stack *script, const char *message,
                         struct event *event)
{
    const struct script_frame *end = script ? script->frames + script->count : NULL;
    for (const struct script_frame *frame = script ? script->frames : NULL; frame != end; frame++) {
        struct event_script_frame facts = {0, frame->line, frame->bytes_read, 0, frame->is_called_by_user};
        event->crash.script_count += frame->function && fwrite(&facts, sizeof facts, 1, tail);
    }
    fwrite(message, strlen(message) + 1, 1, tail);
    for (const struct script_frame *frame = script ? script->frames : NULL; frame != end; frame++)
        if (frame->function)
            fprintf(tail, "%s%c%s%c%s%c", frame->function, 0, frame->file ?: "", 0, frame->package ?: "", 0);
}

/* A worker's crash is shown with the line that the interpreter's thread is at. */
static const struct script_stack *read_script(struct tracees *tracees, struct thread *thread,
                                              remote_address sp, struct open_calls call)
{
    struct thread *caller = caller_of(thread->process, call.id),
                  *interpreter = tracees_find_thread(tracees, thread->process->space->script.tid);
    struct capture *capture = samples_capturer(tracees);
    const struct script_stack *own = interpreter ? NULL : capture_script_now(capture, tracees, thread, sp);
    return own ?: capture_script_now(capture, tracees, interpreter ?: caller ?: thread, caller ? call.outermost_stack : sp);
}

static void hold(struct tracees *tracees, struct thread *thread, const siginfo_t *info,
                 const struct native_stack *stack, const registers *values)
{
    struct process *process = thread->process;
    const struct address_space *space = process->space;
    struct open_calls call = fault_call_of(thread);
    struct event event = {EVENT_CRASH, .time = clock_now(), .pid = process->pid, .tid = thread->tid};
    struct crash_facts *facts = &event.crash.facts;
    *facts = (struct crash_facts){.signal = info->si_signo,
                                  .entry = call.entry ?: counters_last_entry(&space->counters),
                                  .is_in_call = call.entry,
                                  .is_on_worker = call.entry && !is_open(process, thread, call.id)};
    /* A handler that raises its signal again says nothing about the crash. */
    size_t struck = interrupted_frame(stack),
           first = info->si_code <= 0 && struck < stack->count ? struck : 0;
    AUTO_FREE char *message = facts->signal == SIGABRT ? crash_abort_message(space) : text_copy("");
    crash_find_cause(&(struct crash_scene){thread, info, stack, first, message}, facts);
    if (facts->module)
        announcer_send_later(tracees->announcer, tracees->queue,
                             &tracees->modules.records[facts->module - 1]->module);
    struct event_frame frames[MOST_FRAMES];
    event.crash.frame_count = (uint16_t)fault_frames(tracees, thread, stack, first, frames);

    struct crash_state *crash = &process->crash;
    crash->pc = arch_pc(values);
    crash->call_id = call.id;
    crash->has_left_handler = false;
    crash->is_in_extension = facts->module;
    for (size_t i = first; i < stack->count; i++)
        crash->is_in_extension |= layout_is_watched_code(space->layout, stack->frames[i].pc);

    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    if (!stream)
        return;
    fwrite(&event, sizeof event, 1, stream);
    fwrite(frames, sizeof *frames, event.crash.frame_count, stream);
    write_script(stream, read_script(tracees, thread, arch_sp(values), call), message, &event);
    fclose(stream);
    event.tail_size = (uint32_t)(size - sizeof event);
    crash->held = memcpy(bytes, &event, sizeof event);
}

void crashes_see_signal(struct tracees *tracees, struct thread *thread, const registers *values)
{
    struct crash_state *crash = &thread->process->crash;
    siginfo_t info;
    if (crash->has_ended || ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) != 0)
        return;
    bool is_stuck = is_endless(crash, info.si_signo, values);
    bool is_fatal = is_stuck || procfs_disposition(thread->tid, info.si_signo) == DISPOSITION_DEFAULT;
    if (!is_fatal && is_routine(thread, &info, arch_pc(values)))
        return;
    const struct native_stack *stack =
        capture_whole_stack(samples_capturer(tracees), thread, *values, STACK_OF_CRASHED);
    /* A handler often ends by raising its signal again. Other threads may crash while it is at work. */
    bool follows_held =
        crash->held && (crash->held->tid == thread->tid
                            ? is_in_handler(stack, crash->pc) || (is_fatal && arch_pc(values) == crash->pc)
                            : !crash->has_left_handler && caller_of(thread->process, crash->call_id));
    if (!follows_held) {
        drop(crash);
        hold(tracees, thread, &info, stack, values);
    }
    if (!is_fatal || !crash->held)
        return;
    crash->held->crash.facts.is_endless = is_stuck;
    report(tracees, crash, false);
}

void crashes_see_call(struct tracees *tracees, struct process *process, const struct event *call)
{
    struct crash_state *crash = &process->crash;
    if (!crash->held)
        return;
    if (call->call.id == crash->call_id && call->call.failed && !crash->held->crash.facts.is_on_worker)
        report(tracees, crash, true);
    else if (crash->call_id ? call->call.id == crash->call_id : call->time > crash->held->time)
        drop(crash);
}

void crashes_see_end(struct tracees *tracees, const struct thread *thread, const struct stop *stop)
{
    struct crash_state *crash = &thread->process->crash;
    bool has_died =
        stop->kind == STOP_KILLED || stop->value >= (crash->is_in_extension ? 1 : FIRST_STATUS_OF_DEATH);
    if (crash->held &&
        (crash->call_id ? is_open(thread->process, thread, crash->call_id) && !crash->has_left_handler
                        : has_died && thread->process->thread_count == 1))
        report(tracees, crash, false);
}

void crashes_look_again(struct tracees *tracees, struct process *process)
{
    struct crash_state *crash = &process->crash;
    struct thread *thread =
        crash->held && !crash->has_left_handler ? tracees_find_thread(tracees, crash->held->tid) : NULL;
    struct thread_activity activity =
        thread ? thread_files_activity(&thread->files) : (struct thread_activity){0};
    if (activity.state != ACTIVITY_BLOCKED || !activity.sp || activity.syscall < 0)
        return;
    const struct native_stack *stack = capture_whole_stack(
        samples_capturer(tracees), thread, arch_registers_at(activity.pc, activity.sp), STACK_OF_BLOCKED);
    if (is_in_handler(stack, crash->pc)) {
        if (clock_now() - crash->held->time > LONG_IN_HANDLER)
            report(tracees, crash, false);
    } else if (!stack->truncated && !stack->repaired) {
        crash->has_left_handler = true;
        if (!crash->call_id)
            drop(crash);
    }
}
