#include "tracer/probe/own_fault.h"

#include "base/text.h"

#include <sys/ptrace.h>

enum {
    LARGEST_FRAME = 16 << 10 /* No function of the agents uses this much of the stack. */
};

static bool is_in_our_code(const struct address_space *space, remote_address pc)
{
    for (unsigned back = 1; back < ARCH_JUMP_SIZE; back++) {
        const struct patch *patch = patch_set_at(&space->patches, pc - back);
        if (patch && patch->kind == PROBE_JUMP && !patch->dismissed)
            return true;
    }
    /* The instructions that a patch has displaced are still the host's. */
    const struct patch *patch = patch_set_with_slot(&space->patches, pc);
    const struct mapping *mapping = layout_find(space->layout, pc);
    return patch ? pc < patch->slot + SLOT_MOVED
                 : mapping && (mapping->ours || (mapping->module && mapping->module->traits.is_gpu_agent));
}

void own_fault_report(struct tracees *tracees, const struct thread *thread, int signal,
                      const registers *values)
{
    if (signal != SIGSEGV && signal != SIGBUS && signal != SIGILL && signal != SIGFPE)
        return;
    const struct address_space *space = thread->process->space;
    const struct shared_tables *tables = space->agent.link.tables;
    bool is_inside = is_in_our_code(space, arch_pc(values));
    bool is_on_our_behalf = tables && tables->host_caller == arch_thread_pointer(values);
    siginfo_t info;
    if (!(is_inside || is_on_our_behalf) || ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &info) != 0 ||
        info.si_code <= 0)
        return;
    remote_address address = (remote_address)info.si_addr;
    bool is_overflow = address + ARCH_RED_ZONE - arch_sp(values) < LARGEST_FRAME;
    queue_warning(
        tracees->queue, "Process %d got %s in %s. %s", thread->process->pid, text_of_signal(signal).text,
        is_inside ? "mextop's own code" : "a function that mextop called for --heap or --callers",
        is_overflow ? "The thread's stack was nearly full, and mextop took the rest. Give it a larger "
                      "stack, or use --probes off."
                    : "The fault is mextop's, unless a stray pointer had damaged its data. Please report "
                      "it. With --probes off, no code of mextop's runs during a call.");
}
