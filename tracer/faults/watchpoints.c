#include "tracer/faults/watchpoints.h"

#include "base/file.h"
#include "base/memory.h"
#include "tracer/faults/accesses.h"
#include "tracer/faults/fault_events.h"
#include "tracer/sample/samples.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* A few hits may show other wrong lines. More would only slow a loop down. */
    MOST_HITS = 8
};

int watchpoints_prepare(void)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER1,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = true,
                                    .exclude_kernel = true};
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_event(pid_t tid, struct wanted_watchpoint wanted, int signal)
{
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT,
                                    .size = PERF_ATTR_SIZE_VER1,
                                    .sample_period = 1,
                                    .exclude_kernel = true,
                                    .exclude_hv = true,
                                    .wakeup_events = 1,
                                    .bp_type = wanted.is_for_writes ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW,
                                    .bp_addr = wanted.address,
                                    .bp_len = wanted.size};
    int file = (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file >= 0 && (fcntl(file, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) != 0 ||
                      fcntl(file, F_SETSIG, signal) != 0 || fcntl(file, F_SETFL, O_ASYNC) != 0))
        file_close(&file);
    return file;
}

static uint64_t read_value(const struct address_space *space, struct wanted_watchpoint wanted)
{
    uint64_t value = 0;
    remote_read(space->memory, wanted.address, &value, MIN(wanted.size, sizeof value));
    return value;
}

/* Fails if the block has been freed, or its call is over. */
static bool read_block(const struct address_space *space, const struct watchpoint *point,
                       struct found_block *found)
{
    found->record = point->block;
    return point->file >= 0 && remote_read(space->memory, point->block, &found->block, sizeof found->block) &&
           found->block.serial == point->serial && found->block.state == BLOCK_LIVE;
}

/* Returns the watchpoint to replace, or NULL. The least important goes first, and then the oldest. */
static struct watchpoint *find_room(struct thread *thread, unsigned priority, uint64_t call_id)
{
    struct watchpoint *least = NULL;
    for (struct watchpoint *point = thread->watchpoints->points;
         point < thread->watchpoints->points + WATCHPOINTS; point++) {
        if (!read_block(thread->process->space, point, &(struct found_block){0}))
            return point;
        if (point->call_id != call_id)
            point->wanted.priority = 0;
        if (point->request != thread->watchpoints->requests && point->wanted.priority <= priority &&
            (!least || (COMPARE(point->wanted.priority, least->wanted.priority)
                            ?: COMPARE(point->request, least->request)) < 0))
            least = point;
    }
    return least;
}

static void answer(struct thread *thread, remote_address address, int signal)
{
    const struct address_space *space = thread->process->space;
    struct watch_request request;
    uint64_t serial, call_id = fault_call_of(thread).id;
    if (!remote_read(space->memory, address, &request, sizeof request) ||
        !remote_read(space->memory, request.block + offsetof(struct guarded_block, serial), &serial,
                     sizeof serial))
        return;
    if (!thread->watchpoints) {
        thread->watchpoints = memory_zeroed(sizeof *thread->watchpoints);
        for (size_t i = 0; i < WATCHPOINTS; i++)
            thread->watchpoints->points[i].file = -1;
    }
    uint64_t number = ++thread->watchpoints->requests;
    for (size_t i = 0; i < MIN(request.count, COUNT_OF(request.wanted)); i++) {
        struct wanted_watchpoint wanted = request.wanted[i];
        struct watchpoint *point = find_room(thread, wanted.priority, call_id);
        if (!point)
            continue;
        file_close(&point->file);
        *point = (struct watchpoint){open_event(thread->tid, wanted, signal),
                                     wanted,
                                     request.block,
                                     serial,
                                     call_id,
                                     number,
                                     read_value(space, wanted),
                                     0};
        /* The others are the system's refusals, and not lack of room or a thread's end. */
        if (point->file < 0 && errno != ENOSPC && errno != ESRCH && errno != EMFILE &&
            space->agent.link.tables)
            space->agent.link.tables->check.coverage[COVERAGE_NO_WATCHPOINTS] = 1;
    }
    remote_write(space->memory, address + offsetof(struct watch_request, is_answered), &(uint8_t){true},
                 sizeof request.is_answered);
}

static void judge(struct tracees *tracees, struct thread *thread, struct watchpoint *point,
                  const registers *values)
{
    const struct address_space *space = thread->process->space;
    const struct mapping *mapping = layout_find(space->layout, arch_pc(values));
    struct found_block found;
    /* A signal that was blocked comes at the end of a system call, far from what caused it. */
    if (!read_block(space, point, &found) || (mapping && mapping->ours && mapping->module) ||
        arch_kernel_exit(values) == KERNEL_EXIT_SYSCALL) {
        file_close(&point->file);
        return;
    }
    uint64_t value = read_value(space, point->wanted);
    bool is_write = value != point->value;
    point->value = value;
    if (point->wanted.is_for_writes && !is_write)
        return;

    /* The thread has stopped after the instruction. */
    struct native_stack *stack =
        capture_whole_stack(samples_capturer(tracees), thread, *values, STACK_OF_STOPPED);
    if (!stack->count)
        return;
    stack->frames[0].pc--;
    /* Beside an argument, and before a host's vector, lie headers that their owners use. */
    bool is_canary = found.block.family != FAMILY_INPUT &&
                     (point->wanted.address >= found.block.start || found.block.start == found.block.address);
    if ((is_write && (is_canary || point->wanted.is_for_writes)) || access_is_meant(space, stack, is_write))
        fault_report_problem(tracees, thread, stack, &found, point->wanted.address, is_write);
}

bool watchpoints_claim(struct tracees *tracees, struct thread *thread, const siginfo_t *info,
                       const registers *values)
{
    if (info->si_signo != SIGURG && info->si_signo != SIGWINCH)
        return false;
    if (info->si_code == SI_QUEUE && info->si_errno == WATCH_REQUEST_MARK) {
        answer(thread, (remote_address)info->si_value.sival_ptr, info->si_signo);
        return true;
    }
    if (info->si_code != POLL_IN || !thread->watchpoints)
        return false;
    /* One instruction may hit two, and then sends one signal. */
    for (struct watchpoint *point = thread->watchpoints->points;
         point < thread->watchpoints->points + WATCHPOINTS; point++) {
        uint64_t hits;
        if (point->file < 0 || read(point->file, &hits, sizeof hits) != sizeof hits || hits == point->hits)
            continue;
        point->hits = hits;
        judge(tracees, thread, point, values);
        if (hits >= MOST_HITS)
            file_close(&point->file);
    }
    return true;
}
