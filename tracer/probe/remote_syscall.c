#include "tracer/probe/remote_syscall.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/arch/stubs.h"

#include <string.h>

#define PATIENCE (5 * SECOND)

/* Finds unused room in the last page of some module's code. */
static remote_address find_gadget_room(const struct layout *layout)
{
    for (size_t i = layout->count; i-- > 0;) {
        const struct mapping *mapping = &layout->mappings[i];
        const struct image *image = mapping->module && mapping->code.inode ? mapping->module->image : NULL;
        for (size_t j = 0; image && j < image->segment_count; j++) {
            const Elf64_Phdr *segment = &image->segments[j];
            uint64_t end = segment->p_vaddr + segment->p_memsz;
            uint64_t room = roundup(end, IMAGE_PAGE) - GADGET_ROOM;
            if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && room >= end + ARCH_JUMP_SIZE)
                return room + mapping->bias;
        }
    }
    return 0;
}

/* Runs the thread to the end of the gadget's system call. Returns whether it is stopped, there or not. */
static bool run_gadget(struct thread *thread, remote_address called, registers *after)
{
    for (int syscall_stops = 0; syscall_stops < 2;) {
        struct stop stop;
        stop_resume_until_syscall(thread->tid);
        thread->stop_requested = false;
        bool stopped = stop_await(thread->tid, PATIENCE, &stop) && arch_get_registers(thread->tid, after);
        if (!stopped || (stop.kind != STOP_SYSCALL && stop.kind != STOP_INTERRUPTED)) {
            thread->moved_on = true;
            return stopped;
        }
        /* Right after an exec, the first such stop is the end of execve. */
        syscall_stops += stop.kind == STOP_SYSCALL && arch_pc(after) == called;
    }
    return true;
}

/* This holds what it takes to undo a diversion. */
struct diversion {
    registers own;
    remote_address gadget;
    uint8_t padding[GADGET_ROOM];
};

/* Sets the thread up to make the call when it is next resumed. */
static enum outcome divert(const struct thread *thread, const uint64_t call[7], struct diversion *diversion,
                           struct error *error)
{
    const struct address_space *space = thread->process->space;
    if (thread->moved_on || !arch_get_registers(thread->tid, &diversion->own))
        return OUTCOME_LATER;
    arch_apply_restart(&diversion->own);
    const struct gadget_frame frame = arch_gadget_frame(call, &diversion->own);
    remote_address gadget = diversion->gadget = find_gadget_room(space->layout),
                   pc = arch_pc(&diversion->own),
                   sp = arch_sp(&diversion->own) - ARCH_RED_ZONE - sizeof frame;
    registers diverted = diversion->own;
    arch_set_pc(&diverted, gadget);
    arch_set_sp(&diverted, sp);
    uint8_t code[GADGET_ROOM] = {0};
    memcpy(mempcpy(code, stub_gadget, (size_t)(stub_gadget_end - stub_gadget)), &pc, sizeof pc);
    if (gadget && remote_read(space->memory, gadget, diversion->padding, GADGET_ROOM) &&
        remote_write(space->memory, sp, &frame, sizeof frame) &&
        remote_write(space->memory, gadget, code, GADGET_ROOM) && arch_set_registers(thread->tid, &diverted))
        return OUTCOME_DONE;
    fail(error, "the system does not let mextop write to the process's code");
    return OUTCOME_REFUSED;
}

bool remote_syscall_when_resumed(const struct thread *thread, const uint64_t call[7])
{
    return divert(thread, call, &(struct diversion){0}, &(struct error){0}) == OUTCOME_DONE;
}

enum outcome remote_syscall(struct thread *thread, const uint64_t call[7], uint64_t *result,
                            struct error *error)
{
    struct diversion diversion;
    registers after;
    enum outcome outcome = divert(thread, call, &diversion, error);
    if (outcome != OUTCOME_DONE)
        return outcome;
    if (!run_gadget(thread, diversion.gadget + (remote_address)(stub_gadget_called - stub_gadget), &after))
        return OUTCOME_LATER; /* The thread is dying or frozen, so the gadget stays for it. */
    arch_set_registers(thread->tid, &diversion.own);
    remote_write(thread->process->space->memory, diversion.gadget, diversion.padding, GADGET_ROOM);
    if (thread->moved_on)
        return OUTCOME_LATER;
    *result = (uint64_t)arch_syscall_result(&after);
    if (*result > (uint64_t)-IMAGE_PAGE) {
        fail(error, "system call %d failed in the process: %s", (int)call[0], strerror((int)-*result));
        return OUTCOME_REFUSED;
    }
    return OUTCOME_DONE;
}
