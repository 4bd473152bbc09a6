#include "tracer/patch.h"

#include "base/memory.h"
#include "tracer/arena.h"
#include "tracer/hold.h"
#include "tracer/remote_memory.h"

#include <string.h>

enum {
    LARGEST_FUNCTION = 4 << 20,
    NEIGHBOURHOOD = 8 << 20,  /* searched for jumps into a patch; about 10 ms at the most */
    HANDLER_STACK = 16 << 10, /* searched for a signal frame */
};

_Static_assert(SLOT_MOVED + sizeof((struct moved_code *)0)->bytes <= SLOT_SIZE, "moved code fits its slot");

static void encode(const struct patch *patch, uint8_t bytes[ARCH_JUMP_SIZE])
{
    if (patch->kind == PROBE_TRAP)
        bytes[0] = ARCH_TRAP;
    else
        arch_encode_jump(bytes, patch->descriptor.site, patch->slot + SLOT_PROLOGUE);
}

bool patch_is_in_place(const struct space *space, const struct patch *patch)
{
    uint8_t ours[ARCH_JUMP_SIZE], there[ARCH_JUMP_SIZE];
    size_t size = patch->descriptor.patch_size;
    encode(patch, ours);
    return patch->kind != PROBE_NONE && remote_read(space->memory, patch->descriptor.site, there, size) &&
           memcmp(ours, there, size) == 0;
}

void patch_remove(const struct space *space, const struct patch *patch)
{
    const struct slot_descriptor *descriptor = &patch->descriptor;
    if (patch_is_in_place(space, patch))
        remote_write(space->memory, descriptor->site, descriptor->original, descriptor->patch_size);
}

/* The compiler moves a function's rare paths far away, and they jump back into it. */
static bool is_jumped_into_from_afar(const struct space *space, const struct patch *patch)
{
    remote_address site = patch->descriptor.site;
    const struct mapping *mapping = layout_find_code(space->layout, site);
    if (!mapping || patch->descriptor.role != ROLE_ENTRY)
        return false;
    const Elf64_Phdr *segment = image_segment_at(mapping->module->image, site - mapping->bias);
    remote_address start = MAX(segment->p_vaddr + mapping->bias, site - MIN(site, NEIGHBOURHOOD));
    size_t size = MIN(segment->p_vaddr + segment->p_filesz + mapping->bias, site + NEIGHBOURHOOD) - start;
    AUTO_FREE uint8_t *code = memory_resize(NULL, size);
    size = remote_read_some(space->memory, start, code, size);
    return arch_may_jump_far_into(code, size, start, site + 1, site + ARCH_JUMP_SIZE);
}

static bool check_jumps(const struct space *space, struct patch *patch, struct address_range function,
                        struct error *error)
{
    remote_address site = patch->descriptor.site, end = site + patch->descriptor.patch_size;
    size_t size = function.end - function.start;
    if (size > LARGEST_FUNCTION)
        return fail(error, "it is too large to check for jumps back to its start");
    AUTO_FREE uint8_t *code = memory_resize(NULL, size);
    size = remote_read_some(space->memory, function.start, code, size);
    bool jumps_back = arch_jumps_into(code, size, function.start, function.start, end);
    patch->loops_to_start = jumps_back;
    if (patch->kind == PROBE_TRAP)
        return true;
    if (jumps_back || is_jumped_into_from_afar(space, patch))
        return fail(error, "it jumps back into its first %d bytes", ARCH_JUMP_SIZE);

    /* The kernel writes page by page, and a kill could land in between. */
    if (site / IMAGE_PAGE != (end - 1) / IMAGE_PAGE)
        return fail(error, "its first %d bytes lie on two pages", ARCH_JUMP_SIZE);
    struct address_range next;
    if (layout_find_function(space->layout, end - 1, &next) && next.start > site)
        return fail(error, "another function starts within its first %d bytes", ARCH_JUMP_SIZE);
    return true;
}

static bool uses_shadow_stack(pid_t tid)
{
    AUTO_FREE char *status = procfs_read(tid, "status", NULL);
    return strncmp(procfs_status_field(status, "x86_Thread_features"), "shstk", strlen("shstk")) == 0;
}

static bool fill_slot(const struct thread *thread, struct patch *patch, struct error *error)
{
    const struct space *space = thread->process->space;
    struct slot_descriptor *descriptor = &patch->descriptor;
    uint8_t code[ARCH_JUMP_SIZE + ARCH_LONGEST_INSTRUCTION] = {0};
    size_t size = remote_read_some(space->memory, descriptor->site, code, sizeof code);
    if (!arch_move_code(code, size, descriptor->site, descriptor->patch_size, patch->slot + SLOT_MOVED,
                        &patch->moved, error))
        return false;
    if (patch->moved.has_call && uses_shadow_stack(thread->tid))
        return fail(error, "it starts with a call, which a shadow stack does not allow to be moved");
    memcpy(descriptor->original, code, descriptor->patch_size);

    uint8_t slot[SLOT_SIZE] = {0};

    bool counts = descriptor->role == ROLE_ENTRY || descriptor->role == ROLE_LONGJMP;
    memcpy(slot, descriptor, sizeof *descriptor);
    arch_encode_slot_prologue(
        slot + SLOT_PROLOGUE, patch->slot,
        arena_label(space_arena_at(space, patch->slot), counts ? stub_count : stub_notify));
    memcpy(slot + SLOT_MOVED, patch->moved.bytes, patch->moved.size);
    return remote_write(space->memory, patch->slot, slot, sizeof slot) ||
           fail(error, "its probe cannot be written");
}

static bool is_inside(const struct patch *patch, remote_address pc)
{
    return pc > patch->descriptor.site && pc < patch->descriptor.site + patch->descriptor.patch_size;
}

/* The copy of the displaced instruction at `pc`, or 0. */
static remote_address copy_of(const struct patch *patch, remote_address pc)
{
    for (size_t i = 0; i < patch->moved.step_count; i++)
        if (patch->descriptor.site + patch->moved.steps[i].original == pc)
            return patch->slot + SLOT_MOVED + patch->moved.steps[i].moved;
    return 0;
}

/* A handler that is running now will return to where its signal struck. */
static void redirect_signal_frames(const struct thread *thread, remote_address sp, const struct patch *patch)
{
    int memory = thread->process->space->memory;
    uint64_t words[HANDLER_STACK / sizeof(uint64_t)];
    sp &= -sizeof *words;
    size_t count = remote_read_quickly(thread->tid, memory, sp, words, sizeof words) / sizeof *words;
    for (size_t i = 0; i < count; i++) {
        remote_address copy = is_inside(patch, words[i]) ? copy_of(patch, words[i]) : 0;
        if (copy && arch_is_saved_pc(words + i, count - i))
            remote_write(memory, sp + i * sizeof *words, &copy, sizeof copy);
    }
}

/* A thread between the displaced instructions must go on in their copy. */
static bool move_thread_out(struct thread *thread, const struct patch *patch)
{
    registers values;
    bool stopped = arch_get_registers(thread->tid, &values);
    if (!stopped) {
        struct thread_activity activity = thread_files_activity(&thread->files);
        values = (registers){.rip = activity.pc, .rsp = activity.sp};
    }
    if (patch->moved.steps[1].original < ARCH_JUMP_SIZE)
        redirect_signal_frames(thread, values.rsp, patch);
    if (!is_inside(patch, values.rip))
        return true;
    values.rip = copy_of(patch, values.rip);
    return stopped && values.rip && arch_set_registers(thread->tid, &values);
}

static bool clear_the_site(struct trace *trace, const struct space *space, const struct patch *patch)
{
    bool clear = hold_space(trace, space);
    for (size_t i = 0; clear && i < trace->process_count; i++)
        for (size_t j = 0; trace->processes[i]->space == space && j < trace->processes[i]->thread_count; j++)
            clear &= move_thread_out(trace->processes[i]->threads[j], patch);
    return clear;
}

static enum outcome place(struct trace *trace, struct thread *thread, struct patch *patch,
                          struct address_range function, struct error *error)
{
    struct space *space = thread->process->space;
    struct slot_descriptor *descriptor = &patch->descriptor;
    descriptor->patch_size = patch->kind == PROBE_TRAP ? 1 : ARCH_JUMP_SIZE;
    if (!check_jumps(space, patch, function, error))
        return OUTCOME_REFUSED;
    enum outcome outcome =
        arena_take_slot(thread, descriptor->site, descriptor->patch_size, &patch->slot, error);
    if (outcome != OUTCOME_DONE)
        return outcome;
    if (!fill_slot(thread, patch, error))
        return OUTCOME_REFUSED;

    /* Writing the old bytes first takes the slow copy-on-write fault while nothing depends on it. */
    uint8_t bytes[ARCH_JUMP_SIZE];
    encode(patch, bytes);
    bool writable =
        remote_write(space->memory, descriptor->site, descriptor->original, descriptor->patch_size);
    if (writable && patch->kind == PROBE_JUMP && !clear_the_site(trace, space, patch))
        return OUTCOME_LATER;
    if (writable && remote_write(space->memory, descriptor->site, bytes, descriptor->patch_size))
        return OUTCOME_DONE;
    fail(error, "its code cannot be written");
    return OUTCOME_REFUSED;
}

void patch_record_refusal(struct space *space, const struct patch *wanted)
{
    *APPEND(space->patches, space->patch_count) =
        (struct patch){.descriptor = wanted->descriptor, .kind = PROBE_NONE};
}

enum outcome patch_install(struct trace *trace, struct thread *thread, struct patch wanted,
                           struct address_range function, struct error *error)
{
    struct space *space = thread->process->space;
    space->revision++;
    enum outcome outcome = place(trace, thread, &wanted, function, error);
    if (outcome == OUTCOME_REFUSED)
        patch_record_refusal(space, &wanted);
    else if (outcome == OUTCOME_DONE)
        *APPEND(space->patches, space->patch_count) = wanted;
    return outcome;
}

bool patch_undo_displacement(const struct space *space, registers *values)
{
    const struct patch *trap = space_patch_at(space, values->rip - 1);
    if (trap && trap->kind == PROBE_TRAP)
        return false;
    const struct mapping *mapping = layout_find(space->layout, values->rip);
    if (!mapping || !mapping->ours)
        return true;
    const struct patch *patch = space_patch_with_slot(space, values->rip);
    for (size_t i = 0; patch && patch->kind == PROBE_JUMP && i < patch->moved.step_count; i++) {
        struct moved_step step = patch->moved.steps[i];
        if (patch->slot + SLOT_MOVED + step.moved == values->rip) {
            values->rip = patch->descriptor.site + step.original;
            values->rsp += step.pushed;
            return true;
        }
    }
    return false;
}
