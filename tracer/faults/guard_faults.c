#include "tracer/faults/guard_faults.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/faults/accesses.h"
#include "tracer/faults/fault_events.h"
#include "tracer/probe/remote_syscall.h"
#include "tracer/sample/samples.h"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define PATIENCE (5 * SECOND)

enum {
    NEAR = 256, /* An address this close to a block belongs to it without a doubt. */
    /* A page is closed again after each instruction, so that the next wrong line shows too. That takes a
     * tenth of a millisecond, so after this many it stays open. */
    STEPS_FOR_A_BLOCK = 256,
    STEPS_FOR_A_RUN = 20000,
};

static bool read_block_at(const struct address_space *space, remote_address address,
                          struct found_block *found)
{
    struct guarded_slot slot;
    if (!guarded_slot_at(space->agent.guarding.heap, address, &slot))
        return false;
    found->record = guarded_record_of(space->agent.guarding.heap, slot);
    return remote_read(space->memory, found->record, &found->block, sizeof found->block) &&
           found->block.address;
}

static uint64_t distance_from(const struct guarded_block *block, remote_address address)
{
    remote_address end = block->start + block->size;
    return address < block->start ? block->start - address : address >= end ? address - end + 1 : 0;
}

/* A wild index may lead into another block's slot. A register is then likely to hold the block's own start.
 */
static bool find_block(const struct address_space *space, remote_address address, const registers *values,
                       struct found_block *found)
{
    bool is_found = read_block_at(space, address, found), is_pointed_to = false;
    if (is_found && distance_from(&found->block, address) < NEAR)
        return true;
    for (unsigned number = 0; number < ARCH_DWARF_PC; number++) {
        remote_address word = arch_dwarf_register(values, number);
        struct found_block other;
        if (!read_block_at(space, word, &other) || other.block.state != BLOCK_LIVE ||
            distance_from(&other.block, word) ||
            (is_pointed_to && distance_from(&other.block, address) >= distance_from(&found->block, address)))
            continue;
        *found = other;
        is_found = is_pointed_to = true;
    }
    return is_found;
}

static bool give_access(struct thread *thread, struct address_range range, int access)
{
    uint64_t size = range.end - range.start, result;
    struct error ignored;
    enum outcome outcome = remote_syscall(
        thread, (uint64_t[7]){SYS_mprotect, range.start, size, (uint64_t)access}, &result, &ignored);
    const uint64_t map[] = {
        SYS_mmap, range.start, size, (uint64_t)access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, (uint64_t)-1,
        0};
    if (outcome == OUTCOME_REFUSED && size == GUARDED_PAGE)
        outcome = remote_syscall(thread, map, &result, &ignored);
    return outcome == OUTCOME_DONE;
}

enum step {
    STEP_TAKEN,
    STEP_FAULTED, /* The instruction faulted on the page again. */
    STEP_LOST,    /* Something else stopped the thread, and the wait loop must deal with that. */
};

static enum step step(struct thread *thread, struct address_range page)
{
    struct stop stop;
    siginfo_t info;
    bool has_stopped;
    do {
        stop_resume_for_one_step(thread->tid);
        has_stopped = stop_await(thread->tid, PATIENCE, &stop);
    } while (has_stopped && stop.kind == STOP_INTERRUPTED);
    if (has_stopped && stop.kind == STOP_SIGNAL && ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) == 0) {
        if (stop.value == SIGTRAP)
            return STEP_TAKEN;
        if (stop.value == SIGSEGV && range_holds(page, (remote_address)info.si_addr))
            return STEP_FAULTED;
    }
    thread->moved_on = true;
    return STEP_LOST;
}

static void note_opening(const struct address_space *space, const struct found_block *found)
{
    uint16_t faults = found->block.faults + (found->block.faults < STEPS_FOR_A_BLOCK);
    remote_write(space->memory, found->record + offsetof(struct guarded_block, is_opened), &(uint8_t){true},
                 sizeof found->block.is_opened);
    remote_write(space->memory, found->record + offsetof(struct guarded_block, faults), &faults,
                 sizeof faults);
}

static bool may_go_on(const struct address_space *space, const struct found_block *found,
                      remote_address address)
{
    struct guarded_slot slot;
    remote_address heap = space->agent.guarding.heap;
    if (!guarded_slot_at(heap, address, &slot) || guarded_record_of(heap, slot) != found->record)
        return false;
    uint64_t reach = guarded_slot_reach(slot.class);
    return address - (guarded_slot_middle(heap, slot) - reach) < 2 * reach &&
           distance_from(&found->block, address) < GUARDED_FURTHEST;
}

/* A signal does not say whether its fault was a write. So the page is first opened for reading alone. */
static enum step try_as_read(struct thread *thread, struct address_range page)
{
    return give_access(thread, page, PROT_READ) ? step(thread, page) : STEP_LOST;
}

static void let_pass(struct tracees *tracees, struct thread *thread, const struct guarded_block *block,
                     struct address_range page, bool is_write)
{
    bool closes_again = block->faults < STEPS_FOR_A_BLOCK && tracees->steps_taken++ < STEPS_FOR_A_RUN;
    if (!closes_again && block->state == BLOCK_FREED)
        give_access(thread,
                    (struct address_range){block->address & -(uint64_t)GUARDED_PAGE,
                                           roundup(block->start + block->size, GUARDED_PAGE)},
                    PROT_READ | PROT_WRITE);
    if (is_write && !(give_access(thread, page, PROT_READ | PROT_WRITE) && step(thread, page) == STEP_TAKEN))
        return;
    if (closes_again)
        give_access(thread, page, PROT_NONE);
}

bool guard_faults_claim(struct tracees *tracees, struct thread *thread, const siginfo_t *info,
                        const registers *values)
{
    const struct address_space *space = thread->process->space;
    remote_address address = (remote_address)info->si_addr, heap = space->agent.guarding.heap;
    struct found_block found;
    if (info->si_signo != SIGSEGV || (info->si_code != SEGV_MAPERR && info->si_code != SEGV_ACCERR) ||
        !heap || (address - heap) >> GUARDED_HEAP_BITS || address == arch_pc(values) ||
        !find_block(space, address, values, &found))
        return false;
    /* The host has protected the block itself, or else the slot has been given to a new block meanwhile. */
    if (found.block.state != BLOCK_FREED && !distance_from(&found.block, address))
        return false;

    struct native_stack *stack =
        capture_whole_stack(samples_capturer(tracees), thread, *values, STACK_OF_STOPPED);
    if (!may_go_on(space, &found, address)) {
        bool is_write = access_is_store(space, arch_pc(values));
        fault_report_problem(tracees, thread, stack, &found, address, is_write);
        return false;
    }
    struct address_range page = {address & -(uint64_t)GUARDED_PAGE, (address | (GUARDED_PAGE - 1)) + 1};
    note_opening(space, &found);
    enum step as_read = try_as_read(thread, page);
    if (as_read == STEP_LOST)
        return true;
    fault_report_problem(tracees, thread, stack, &found, address, as_read == STEP_FAULTED);
    let_pass(tracees, thread, &found.block, page, as_read == STEP_FAULTED);
    return true;
}
