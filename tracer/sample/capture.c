#include "tracer/sample/capture.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/sample/host_registers.h"
#include "tracer/sample/script_capture.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    /* Copying more takes longer than unwinding in place, which reads only the pages that it needs. */
    LARGEST_COPY = 128 << 10,
    /* This much of an interpreter's own stack shows whether an extension is near its top. */
    GLIMPSE = 32 << 10,
    PAST_SCRIPT = 1 << 10, /* The native frame that holds a script frame ends within this much of it. */
    LARGEST_STACK = 1 << 30,
};

_Static_assert(sizeof(struct native_stack) <= LARGEST_COPY, "frames fit where the copy would go");

struct capture {
    struct resolver *resolver;
    struct unwinder *unwinder;
    struct raw_sample *sample;
    struct script_capture script;
};

struct capture *capture_new(struct resolver *resolver)
{
    struct capture *capture = memory_zeroed(sizeof *capture);
    capture->resolver = resolver;
    capture->unwinder = unwinder_new();
    capture->sample = memory_zeroed(sizeof *capture->sample + LARGEST_COPY);
    string_pool_init(&capture->script.strings);
    return capture;
}

void capture_free(struct capture *capture)
{
    unwinder_free(capture->unwinder);
    string_pool_done(&capture->script.strings);
    free(capture->sample);
    free(capture);
}

struct raw_sample *capture_begin(struct capture *capture, const struct thread *thread, uint64_t now)
{
    const struct address_space *space = thread->process->space;
    struct raw_sample *sample = capture->sample;
    *sample = (struct raw_sample){
        .shared = thread->shared,
        .view = {.layout = space->layout, .tid = thread->tid, .memory = -1},
        .time = now,
        .flags = layout_is_of_interest(space->layout) ? SAMPLE_FROM_HOST : 0,
        .own = counters_calls_of_thread(&space->counters, thread->inner_tid),
        .seek_uncounted_call = thread->shared->may_be_in_old_call || space->has_uncounted_entries,
    };
    if (sample->own.entry && sample->own.called->point.is_provisional)
        counters_list_entries(&space->counters, thread->inner_tid, &sample->nest);
    script_capture_note_role(thread, sample);
    return sample;
}

uint64_t capture_take_script_cost(struct capture *capture)
{
    uint64_t cost_ns = capture->script.cost_ns;
    capture->script.cost_ns = 0;
    return cost_ns;
}

void capture_rehearse(struct capture *capture, const struct thread *thread)
{
    const struct address_space *space = thread->process->space;
    struct address_range copy = thread->sampling.last_copy;
    registers values = {0};
    host_registers_undo_displacement(space, &values);
    remote_read_quickly(thread->tid, space->memory, copy.start, capture_begin(capture, thread, 0)->data,
                        copy.end - copy.start);
    struct stop stop;
    stop_peek(thread->tid, &stop);
}

/* glibc keeps a thread's own record just above its stack, except for the main thread. */
static remote_address find_stack_top(const struct thread *thread, const registers *values)
{
    return arch_thread_pointer(values) - arch_sp(values) < LARGEST_STACK ? arch_thread_pointer(values)
                                                                         : procfs_main_stack_top(thread->tid);
}

static uint32_t kernel_flags(const struct layout *layout, const registers *values)
{
    uint8_t code[4] = {0};
    switch (arch_kernel_exit(values)) {
    case KERNEL_EXIT_SYSCALL:
        return SAMPLE_SYSTEM_CALL;
    case KERNEL_EXIT_RETURNING:
        return SAMPLE_SYSTEM_CALL | SAMPLE_RETURNING;
    case KERNEL_EXIT_FAULT:
        layout_read(layout, arch_pc(values), code, sizeof code);
        return arch_may_have_faulted(values, code) ? SAMPLE_PAGE_FAULT : 0;
    default:
        return 0;
    }
}

/* glibc marks a contended mutex with 2, and GCC's OpenMP with -1. Conditions and joins wait with a bit set.
 */
static bool is_lock_wait(long syscall, uint64_t operation, uint64_t value)
{
    return syscall == SYS_futex && ((int)operation & FUTEX_CMD_MASK) == FUTEX_WAIT &&
           ((int)value == 2 || (int)value == -1);
}

static bool ends_wait(const registers *values)
{
    uint64_t futex_command = arch_syscall_argument(values, 1) & (uint64_t)FUTEX_CMD_MASK;
    bool has_ended = arch_syscall_result(values) >= 0 || arch_syscall_result(values) == -ETIMEDOUT;
    switch (arch_syscall_number(values)) {
    case SYS_futex:
        return has_ended && (futex_command == FUTEX_WAIT || futex_command == FUTEX_WAIT_BITSET);
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return has_ended;
    default:
        return false;
    }
}

/* On a signal stack or a coroutine's stack, the size is huge. */
static size_t size_up_to(const struct stack_view *view, remote_address end)
{
    return end < arch_sp(&view->registers) ? SIZE_MAX : end + sizeof(remote_address) - view->copy_start;
}

/* Script frames that have no address are placed by counting native ones from the top of the stack. With
 * addresses, nothing outside the innermost is needed. */
static size_t choose_copy(const struct thread *thread, struct raw_sample *sample)
{
    struct stack_view *view = &sample->view;
    const struct script_frame *innermost =
        sample->script_count ? &sample->script[sample->script_count - 1] : NULL;
    size_t size = size_up_to(view, view->end);
    if (innermost && !innermost->address && size_up_to(view, thread->stack_top) <= LARGEST_COPY)
        return size_up_to(view, thread->stack_top);
    if (innermost && sample->is_host_time &&
        innermost->address - arch_sp(&view->registers) < MIN(size, LARGEST_STACK)) {
        bool looks_further = view->layout->has_watched && !raw_sample_ends_at_script(sample);
        view->enough = innermost->address;
        return MIN(size, size_up_to(view, view->enough) + (looks_further ? GLIMPSE / 4 : PAST_SCRIPT));
    }
    return size > LARGEST_COPY && sample->is_host_time ? GLIMPSE : size;
}

static bool is_host_time(const struct raw_sample *sample, bool whole)
{
    return sample->view.layout->host && !whole && !sample->own.entry && !sample->other.entry;
}

void capture_note_wait(struct raw_sample *sample, const struct thread *thread, long syscall,
                       const uint64_t arguments[3])
{
    sample->waits_for_lock |= is_lock_wait(syscall, arguments[1], arguments[2]);
    if (syscall == SYS_futex && script_capture_is_global_lock(thread, arguments[0]))
        sample->flags |= SAMPLE_LOCKED_OUT;
}

void capture_stack(struct capture *capture, const struct tracees *tracees, struct thread *thread,
                   registers values, bool only_sp_and_pc)
{
    const struct address_space *space = thread->process->space;
    struct raw_sample *sample = capture->sample;
    struct stack_view *view = &sample->view;
    bool whole = tracees->options->whole_stacks || sample->seek_uncounted_call;
    sample->is_host_time = is_host_time(sample, whole);
    host_registers_undo_detour(space, &values);
    if (!only_sp_and_pc && !arch_is_native(&values))
        return;
    sample->flags |= only_sp_and_pc ? 0 : kernel_flags(space->layout, &values);
    sample->ends_wait = !only_sp_and_pc && ends_wait(&values);
    if (sample->ends_wait)
        capture_note_wait(sample, thread, arch_syscall_number(&values),
                          (uint64_t[]){arch_syscall_argument(&values, 0), arch_syscall_argument(&values, 1),
                                       arch_syscall_argument(&values, 2)});
    if (!only_sp_and_pc && !host_registers_undo_displacement(space, &values)) {
        sample->flags |= SAMPLE_OVERHEAD;
        return;
    }
    if (!thread->stack_top && (!only_sp_and_pc || thread->tid == thread->process->pid))
        thread->stack_top = find_stack_top(thread, &values);

    view->registers = values;
    view->only_sp_and_pc = only_sp_and_pc;
    view->ends_at_entry = sample->own.entry && !whole;
    view->end = view->ends_at_entry ? sample->own.outermost_stack : thread->stack_top;
    view->copy_start = arch_sp(&values) - ARCH_RED_ZONE;
    script_capture_take(&capture->script, tracees, thread, sample, LARGEST_COPY);
    sample->is_host_time = is_host_time(sample, whole);
    /* A sample that has its script needs no answer from the agent. */
    if (space->agent.link.tables && !thread_runs_scripts(thread) && !(sample->flags & SAMPLE_BESIDE_SCRIPT))
        space->agent.link.tables->callers.sampled_call = sample->own.id ?: sample->other.id;
    size_t size = choose_copy(thread, sample);
    view->copies_inner_part = size < size_up_to(view, view->end);

    if (size <= LARGEST_COPY) {
        sample->stack = RAW_COPY;
        sample->data_size =
            remote_read_quickly(thread->tid, space->memory, view->copy_start, sample->data, size);
        if (sample->data_size || only_sp_and_pc)
            return;
    }
    struct stack_view live = *view;
    struct native_stack *stack = (void *)sample->data;
    live.memory = space->memory;
    live.is_stopped = !only_sp_and_pc;
    unwinder_walk(capture->unwinder, &live, stack);
    sample->stack = RAW_FRAMES;
    sample->data_size = offsetof(struct native_stack, frames) + stack->count * sizeof *stack->frames;
}

struct native_stack *capture_whole_stack(struct capture *capture, struct thread *thread, registers values,
                                         enum stack_access access)
{
    const struct address_space *space = thread->process->space;
    bool is_blocked = access == STACK_OF_BLOCKED;
    host_registers_undo_detour(space, &values);
    host_registers_undo_displacement(space, &values);
    if (!thread->stack_top && !is_blocked)
        thread->stack_top = find_stack_top(thread, &values);
    struct stack_view view = {.layout = space->layout,
                              .registers = values,
                              .only_sp_and_pc = is_blocked,
                              .end = thread->stack_top,
                              .copy_start = arch_sp(&values) - ARCH_RED_ZONE,
                              .tid = thread->tid,
                              .memory = space->memory,
                              .is_stopped = !is_blocked,
                              .is_read_by_ptrace = access == STACK_OF_CRASHED};
    struct native_stack *stack = (void *)capture->sample->data;
    stack->count = 0;
    if (is_blocked || arch_is_native(&values))
        unwinder_walk(capture->unwinder, &view, stack);
    return stack;
}

const struct script_stack *capture_script_now(struct capture *capture, const struct tracees *tracees,
                                              struct thread *thread, remote_address sp)
{
    struct raw_sample *sample = capture_begin(capture, thread, clock_now());
    sample->own = (struct open_calls){0};
    sample->view.registers = arch_registers_at(0, sp);
    script_capture_take(&capture->script, tracees, thread, sample, LARGEST_COPY);
    return sample->script_count ? &capture->script.stack : NULL;
}

bool capture_sleep(struct capture *capture, const struct tracees *tracees, struct thread *thread,
                   const struct thread_activity *activity)
{
    struct sampling_state *sampling = &thread->sampling;
    if (!activity->sp) {
        capture->sample->flags |= SAMPLE_TRUNCATED;
        return true;
    }
    if (sampling->sleep.sp == activity->sp && sampling->sleep.pc == activity->pc &&
        sampling->sleep.runs == sampling->times.runs) {
        capture->sample->stack = RAW_SAME_SLEEP;
        return true;
    }
    capture_stack(capture, tracees, thread, arch_registers_at(activity->pc, activity->sp), true);
    struct thread_times after = sampling->times;
    thread_files_times(&thread->files, &after);
    bool has_slept_on = after.runs == sampling->times.runs;
    sampling->sleep.sp = has_slept_on && queue_has_room(tracees->queue) ? activity->sp : 0;
    sampling->sleep.pc = activity->pc;
    /* The reporter will not see this sample's script stack. */
    if (!has_slept_on && capture->sample->script_count)
        thread->script.call_id = 0;
    sampling->sleep.runs = after.runs;
    return has_slept_on;
}

void capture_unseen_time(struct capture *capture, const struct tracees *tracees, struct thread *thread)
{
    struct raw_sample *sample = capture_begin(capture, thread, clock_now());
    sample->flags |= SAMPLE_UNSEEN | (thread_is_ours(thread) ? SAMPLE_OVERHEAD : 0);
    sample->weight_ns = thread->sampling.unseen_ns;
    thread->sampling.unseen_ns = 0;
    capture_submit(capture, tracees->queue);
}

void capture_submit(struct capture *capture, struct queue *queue)
{
    struct raw_sample *sample = capture->sample;
    if (queue_has_room(queue))
        resolver_queue(capture->resolver, sample);
    else
        queue->lost_samples++;
}
