#include "tracer/probe/trap.h"

#include "base/clock.h"
#include "tracer/probe/entries.h"
#include "tracer/probe/hooks.h"
#include "tracer/probe/patch.h"
#include "wire/channel_calls.h"
#include "wire/jump_buffer.h"

#include <sys/ptrace.h>

static uint64_t read_word(const struct thread *thread, remote_address address)
{
    uint64_t word = 0;
    remote_read_quickly(thread->tid, thread->process->space->memory, address, &word, sizeof word);
    return word;
}

static uint64_t key_of(const struct thread *thread)
{
    return CHANNEL_RELEASED + (uint64_t)thread->tid;
}

static enum outcome watch_return(struct tracees *tracees, struct thread *thread, remote_address site,
                                 const registers *at_entry)
{
    const struct address_space *space = thread->process->space;
    const struct patch *known = patch_set_at(&space->patches, site);
    if (known)
        return known->kind == PROBE_TRAP && known->descriptor.role == ROLE_RETURN ? OUTCOME_DONE
                                                                                  : OUTCOME_REFUSED;
    /* JIT code may be moved or rewritten under a breakpoint. */
    if (!layout_find_code(space->layout, site))
        return OUTCOME_REFUSED;
    /* If a signal interrupts a remote system call here, the thread hits the entry's breakpoint again. */
    arch_set_registers(thread->tid, at_entry);
    struct error ignored;
    struct patch wanted = {.kind = PROBE_TRAP, .descriptor = {.site = site, .role = ROLE_RETURN}};
    return patch_install(tracees, thread, wanted, (struct address_range){0}, &ignored);
}

/* Returns false if the thread must come back to this breakpoint. */
static bool begin_call(struct tracees *tracees, struct thread *thread, const struct patch *patch,
                       const registers *values)
{
    const struct slot_descriptor *probe = &patch->descriptor;
    struct call_counters *counters = &thread->process->space->counters;
    remote_address caller = read_word(thread, arch_sp(values));
    /* A routine that ends in a jump to another is one call. */
    if (slot_ignores(probe, caller) ||
        (patch->entry->point.caller && counters_has_call_at(counters, thread->inner_tid, arch_sp(values))))
        return true;
    int entry =
        probe->key.kind ? entries_index_of_call(tracees, thread, patch->entry, values) : (int)probe->entry;
    if (entry < 0)
        return true;
    enum outcome outcome = watch_return(tracees, thread, caller, values);
    if (outcome == OUTCOME_LATER)
        return false;
    if (!counters->channel && !counters_open_channel(counters, -1))
        return true;

    struct channel *channel = counters->channel;
    struct channel_thread *calls =
        channel_find_thread(channel, key_of(thread))
            ?: channel_add_thread(channel, key_of(thread), (uint32_t)thread->inner_tid);
    const struct channel_call *open = channel_innermost(calls);
    bool same_frame = open && open->stack == arch_sp(values) && open->entry == entry;
    if (same_frame && patch->loops_to_start)
        return true;
    uint64_t now = clock_now();
    channel_abandon_below(channel, calls, arch_sp(values) + same_frame, now);
    channel_begin_call(channel, outcome == OUTCOME_DONE ? calls : NULL, (uint32_t)entry, arch_sp(values), now,
                       probe->failure);
    return true;
}

static void end_calls(const struct thread *thread, uint8_t role, const registers *values, uint64_t now)
{
    struct channel *channel = thread->process->space->counters.channel;
    struct channel_thread *calls = channel ? channel_find_thread(channel, key_of(thread)) : NULL;
    if (!channel_depth(calls))
        return;
    if (role == ROLE_RETURN) {
        remote_address stack = arch_sp(values) - sizeof(remote_address);
        channel_abandon_below(channel, calls, stack, now);
        const struct channel_call *call = channel_innermost(calls);
        if (call && call_has_failed(call->failure, arch_result(values)))
            channel_note_failure(calls, stack);
        channel_return(channel, calls, stack, now);
    } else if (role == ROLE_ERROR) {
        channel_note_error(calls);
    } else if (role == ROLE_CATCH) {
        /* The handler's frame calls this from the very place where it called the entry. */
        channel_abandon_below(channel, calls, arch_sp(values) + 1, now);
    } else {
        uint64_t scrambled =
            read_word(thread, arch_argument(values, 0) + JMP_BUF_STACK_WORD * sizeof(uint64_t));
        uint64_t guard = read_word(thread, arch_thread_pointer(values) + POINTER_GUARD_OFFSET);
        channel_abandon_below(channel, calls, jump_buffer_stack(scrambled, guard), now);
    }
}

bool trap_claim(struct tracees *tracees, struct thread *thread, registers *values)
{
    uint64_t now = clock_now();
    struct patch *found = patch_set_at(&thread->process->space->patches, arch_pc(values) - ARCH_TRAP_SIZE);
    siginfo_t info;
    if (!found || found->kind != PROBE_TRAP || ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) != 0 ||
        info.si_code != SI_KERNEL)
        return false;

    arch_set_pc(values, found->descriptor.site);
    bool passes = !tracees->is_detaching;
    if (passes && found->descriptor.role == ROLE_UNCONFIRMED) {
        /* If a signal interrupts a remote system call here, the thread hits the breakpoint again. */
        arch_set_registers(thread->tid, values);
        hooks_arm_error_handler(tracees, thread, values);
        found = patch_set_at(&thread->process->space->patches, arch_pc(values));
        passes = !thread->moved_on;
    }
    if (passes)
        entries_confirm(tracees, thread, found, values);
    const struct patch patch = *found; /* A new patch may move the list. */
    if (patch.descriptor.role == ROLE_ENTRY && patch.entry && passes)
        passes = begin_call(tracees, thread, &patch, values);
    else if (!patch.entry)
        end_calls(thread, patch.descriptor.role, values, now);
    if (passes)
        arch_set_pc(values, patch.slot + SLOT_MOVED);
    arch_set_registers(thread->tid, values);
    return true;
}
