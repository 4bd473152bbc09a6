#include "tracer/probe/patch.h"

#include "base/memory.h"
#include "base/text.h"
#include "tracer/arch/far_jumps.h"
#include "tracer/arch/registers.h"
#include "tracer/probe/arena.h"
#include "tracer/probe/stop_all.h"

#include <string.h>

enum {
    LARGEST_FUNCTION = 4 << 20,

    HANDLER_STACK = 16 << 10, /* This much of a stack is searched for a signal frame. */
};

_Static_assert(SLOT_MOVED + sizeof((struct moved_code *)0)->bytes <= SLOT_SIZE, "moved code fits its slot");

struct first_bytes {
    uint8_t bytes[64];
    size_t size;
};

static void encode(const struct patch *patch, uint8_t bytes[ARCH_JUMP_SIZE])
{
    if (patch->kind == PROBE_TRAP)
        bytes[0] = ARCH_TRAP;
    else
        arch_encode_jump(bytes, patch->descriptor.site, patch->slot + SLOT_PROLOGUE);
}

bool patch_is_in_place(const struct address_space *space, const struct patch *patch)
{
    uint8_t ours[ARCH_JUMP_SIZE], there[ARCH_JUMP_SIZE];
    size_t size = patch->descriptor.patch_size;
    encode(patch, ours);
    return patch->kind != PROBE_NONE && remote_read(space->memory, patch->descriptor.site, there, size) &&
           memcmp(ours, there, size) == 0;
}

void patch_remove(const struct address_space *space, const struct patch *patch)
{
    const struct slot_descriptor *descriptor = &patch->descriptor;
    if (!patch_must_stay(space, patch) && patch_is_in_place(space, patch))
        remote_write(space->memory, descriptor->site, descriptor->original, descriptor->patch_size);
}

static bool is_jumped_into_from_afar(struct module_registry *registry, const struct patch *patch)
{
    const struct entry *entry = patch->entry;
    return entry && far_jumps_may_land_in(
                        &module_registry_record(registry, entry->module)->far_jumps, entry->module->image,
                        (struct address_range){entry->site + 1, entry->site + ARCH_JUMP_SIZE});
}

static bool find_jumps_back(struct tracees *tracees, const struct address_space *space, struct patch *patch,
                            struct address_range function)
{
    remote_address site = patch->descriptor.site, end = site + patch->descriptor.patch_size;
    AUTO_FREE uint8_t *code = memory_resize(NULL, function.end - function.start);
    size_t size = remote_read_some(space->memory, function.start, code, function.end - function.start);
    patch->loops_to_start = arch_jumps_into(code, size, function.start, function.start, end);
    return patch->kind == PROBE_JUMP &&
           (patch->loops_to_start || is_jumped_into_from_afar(&tracees->modules, patch));
}

/* A package has thousands of provisional entries, and the host waits. A jump to the very start of one does no
 * harm, since the probe takes that for the same call. */
static bool find_jumps_back_quickly(const struct patch *patch, const struct first_bytes *start)
{
    const struct entry *entry = patch->entry;
    return patch->kind == PROBE_JUMP && !arch_starts_with_long_prologue(start->bytes, start->size) &&
           far_jumps_of_function_land_in(
               entry->module->image, entry->point.code,
               (struct address_range){entry->site + 1, entry->site + ARCH_JUMP_SIZE});
}

static bool check_jumps(struct tracees *tracees, const struct address_space *space, struct patch *patch,
                        struct address_range function, const struct first_bytes *start, struct error *error)
{
    remote_address site = patch->descriptor.site, end = site + patch->descriptor.patch_size;
    bool is_provisional = patch->entry && patch->entry->point.is_provisional;
    if (function.end - function.start > LARGEST_FUNCTION)
        return fail(error, "it is too large to check for jumps back to its start");
    if (is_provisional ? find_jumps_back_quickly(patch, start)
                       : find_jumps_back(tracees, space, patch, function))
        return fail(error, "it jumps back into its first %d bytes", ARCH_JUMP_SIZE);
    if (patch->kind == PROBE_TRAP)
        return true;

    /* The kernel writes page by page, and a kill could land in between. */
    if (site / IMAGE_PAGE != (end - 1) / IMAGE_PAGE)
        return fail(error, "its first %d bytes lie on two pages", ARCH_JUMP_SIZE);
    struct address_range next;
    if (!(is_provisional && end <= function.end) && layout_find_function(space->layout, end - 1, &next) &&
        next.start > site)
        return fail(error, "another function starts within its first %d bytes", ARCH_JUMP_SIZE);
    return true;
}

/* glibc turns a shadow stack on only when its tunables ask for one, and only after the first libraries have
 * been patched. */
static bool may_use_shadow_stack(pid_t tid)
{
    size_t size = 0;
    AUTO_FREE char *status = procfs_read(tid, "status", NULL),
                   *environment = procfs_read(tid, "environ", &size);
    for (const char *at = environment; at && at < environment + size; at += strlen(at) + 1)
        if (text_starts_with(at, "GLIBC_TUNABLES=") && strcasestr(at, "shstk"))
            return true;
    return text_starts_with(procfs_status_field(status, "x86_Thread_features"), "shstk");
}

static const uint8_t *stub_for(const struct arena *arena, const struct slot_descriptor *descriptor)
{
    uint8_t role = descriptor->role;
    if (descriptor->is_lasting)
        return stub_lasting;
    if (role == ROLE_ENTRY || role == ROLE_UNCONFIRMED || role == ROLE_LONGJMP || role == ROLE_HEAP ||
        role == ROLE_ERROR)
        return stub_count;
    if (role == ROLE_LOADER && descriptor->ignored_start && !arena->lacks_loader_stub)
        return stub_loader;
    return role == ROLE_LOOKUP ? stub_lookup : stub_notify;
}

static bool plan_slot(const struct thread *thread, struct patch *patch, const struct first_bytes *start,
                      struct error *error)
{
    const struct address_space *space = thread->process->space;
    struct slot_descriptor *descriptor = &patch->descriptor;
    if (!arch_move_code(start->bytes, start->size, descriptor->site, descriptor->patch_size,
                        patch->slot + SLOT_MOVED, &patch->moved, error))
        return false;
    if (patch->moved.has_call && may_use_shadow_stack(thread->tid))
        return fail(error, "it starts with a call, which a shadow stack does not allow to be moved");
    memcpy(descriptor->original, start->bytes, descriptor->patch_size);
    descriptor->asking =
        (uint16_t)(patch->slot - arena_label(patch_set_arena_at(&space->patches, patch->slot), stub_ask));
    return true;
}

/* Neighbouring slots are written at once. */
static bool write_slots(const struct address_space *space, const struct patch *patches, size_t count)
{
    AUTO_FREE uint8_t *bytes = memory_zeroed(count * SLOT_SIZE);
    bool are_written = true;
    for (size_t i = 0, first = 0; i < count; i++) {
        const struct patch *patch = &patches[i];
        uint8_t *slot = memcpy(bytes + i * SLOT_SIZE, &patch->descriptor, sizeof patch->descriptor);
        const struct arena *arena = patch_set_arena_at(&space->patches, patch->slot);
        arch_encode_slot_prologue(slot + SLOT_PROLOGUE, patch->slot,
                                  arena_label(arena, stub_for(arena, &patch->descriptor)));
        memcpy(slot + SLOT_MOVED, patch->moved.bytes, patch->moved.size);
        if (i + 1 < count && patch[1].slot == patch->slot + SLOT_SIZE)
            continue;
        are_written &= remote_write(space->memory, patches[first].slot, bytes + first * SLOT_SIZE,
                                    (i + 1 - first) * SLOT_SIZE);
        first = i + 1;
    }
    return are_written;
}

static bool is_inside(const struct patch *patch, remote_address pc)
{
    return pc > patch->descriptor.site && pc < patch->descriptor.site + patch->descriptor.patch_size;
}

/* Returns where the copy of the displaced instruction at `pc` lies, or 0. */
static remote_address copy_of(const struct patch *patch, remote_address pc)
{
    for (size_t i = 0; i < patch->moved.step_count; i++)
        if (patch->descriptor.site + patch->moved.steps[i].original == pc)
            return patch->slot + SLOT_MOVED + patch->moved.steps[i].moved;
    return 0;
}

/* A handler that is running now will return to where its signal struck, which may be inside a patch. */
static void redirect_signal_frames(const struct thread *thread, remote_address sp,
                                   const struct patch *patches, size_t patch_count)
{
    int memory = thread->process->space->memory;
    uint64_t words[HANDLER_STACK / sizeof(uint64_t)];
    sp &= -sizeof *words;
    size_t count = remote_read_quickly(thread->tid, memory, sp, words, sizeof words) / sizeof *words;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = arch_is_saved_pc(words + i, count - i) ? patch_count : 0; j-- > 0;) {
            remote_address copy = is_inside(&patches[j], words[i]) ? copy_of(&patches[j], words[i]) : 0;
            if (copy)
                remote_write(memory, sp + i * sizeof *words, &copy, sizeof copy);
        }
    }
}

/* A thread between the displaced instructions must go on in their copy. */
static bool move_thread_out(struct thread *thread, const struct patch *patches, size_t count)
{
    registers values;
    bool stopped = arch_get_registers(thread->tid, &values);
    if (!stopped) {
        struct thread_activity activity = thread_files_activity(&thread->files);
        values = arch_registers_at(activity.pc, activity.sp);
    }
    const struct patch *around = NULL;
    bool splits_instructions = false;
    for (const struct patch *patch = patches; patch < patches + count; patch++) {
        splits_instructions |= patch->moved.steps[1].original < patch->descriptor.patch_size;
        around = is_inside(patch, arch_pc(&values)) ? patch : around;
    }
    if (splits_instructions)
        redirect_signal_frames(thread, arch_sp(&values), patches, count);
    if (!around)
        return true;
    remote_address copy = copy_of(around, arch_pc(&values));
    arch_set_pc(&values, copy);
    return stopped && copy && arch_set_registers(thread->tid, &values);
}

static bool clear_the_sites(struct tracees *tracees, const struct address_space *space,
                            const struct patch *patches, size_t count)
{
    bool clear = stop_all_threads(tracees, space);
    for (size_t i = 0; clear && i < tracees->process_count; i++)
        for (size_t j = 0; tracees->processes[i]->space == space && j < tracees->processes[i]->thread_count;
             j++)
            clear &= move_thread_out(tracees->processes[i]->threads[j], patches, count);
    return clear;
}

/* No thread can be in a module that the loader has yet to return to anyone. */
static bool may_be_running(const struct address_space *space, const struct patch *patch)
{
    const struct mapping *mapping = layout_find(space->layout, patch->descriptor.site);
    return !space->sync.loading_since || !mapping || mapping->found_at < space->sync.loading_since;
}

/* Such a module is still as its file is, and reading that spares a page fault. */
static void read_first_bytes(const struct address_space *space, const struct patch *patch,
                             struct first_bytes *start)
{
    const struct entry *entry = patch->entry;
    bool is_in_file = entry && entry->point.is_provisional && !may_be_running(space, patch) &&
                      image_peek(entry->module->image, entry->site, start->bytes, sizeof start->bytes);
    start->size = is_in_file ? sizeof start->bytes
                             : remote_read_some(space->memory, patch->descriptor.site, start->bytes,
                                                sizeof start->bytes);
}

static enum outcome prepare(struct tracees *tracees, struct thread *thread, struct patch *patch,
                            struct address_range function, struct error *error)
{
    struct address_space *space = thread->process->space;
    struct slot_descriptor *descriptor = &patch->descriptor;
    descriptor->patch_size = patch->kind == PROBE_TRAP ? ARCH_TRAP_SIZE : ARCH_JUMP_SIZE;
    struct first_bytes start = {0};
    read_first_bytes(space, patch, &start);
    if (!check_jumps(tracees, space, patch, function, &start, error))
        return OUTCOME_REFUSED;
    enum outcome outcome =
        arena_take_slot(thread, descriptor->site, descriptor->patch_size, &patch->slot, error);
    if (outcome != OUTCOME_DONE)
        return outcome;
    return plan_slot(thread, patch, &start, error) ? OUTCOME_DONE : OUTCOME_REFUSED;
}

void patch_record_refusal(struct address_space *space, const struct patch *wanted)
{
    patch_set_add(
        &space->patches,
        &(struct patch){.descriptor = wanted->descriptor, .kind = PROBE_NONE, .entry = wanted->entry});
}

enum outcome patch_prepare(struct tracees *tracees, struct thread *thread, struct patch *patch,
                           struct address_range function, struct error *error)
{
    struct address_space *space = thread->process->space;
    space->revision++;
    enum outcome outcome = prepare(tracees, thread, patch, function, error);
    if (outcome == OUTCOME_REFUSED)
        patch_record_refusal(space, patch);
    return outcome;
}

/* Another thread may have unloaded the code since the patch was prepared. */
static bool is_as_prepared(const struct address_space *space, const struct patch *patch)
{
    const struct slot_descriptor *descriptor = &patch->descriptor;
    uint8_t there[ARCH_JUMP_SIZE];
    return remote_read(space->memory, descriptor->site, there, descriptor->patch_size) &&
           memcmp(there, descriptor->original, descriptor->patch_size) == 0;
}

bool patch_commit(struct tracees *tracees, struct address_space *space, struct patch *patches, size_t count)
{
    bool must_stop = false, has_slots = write_slots(space, patches, count);
    for (size_t i = 0; i < count; i++)
        must_stop |= patches[i].kind == PROBE_JUMP && may_be_running(space, &patches[i]);
    if (has_slots && must_stop && !clear_the_sites(tracees, space, patches, count))
        return false;
    /* A thread that is stopped in the loader holds its lock, so nothing has been unloaded. */
    for (size_t i = 0; i < count; i++)
        if (may_be_running(space, &patches[i]) && !is_as_prepared(space, &patches[i]))
            return false;
    const struct mapping *proven = NULL;
    for (struct patch *patch = patches; patch < patches + count; patch++) {
        uint8_t bytes[ARCH_JUMP_SIZE];
        encode(patch, bytes);
        /* Some systems drop a write to code in silence. One that has arrived speaks for the rest of its
         * module. */
        const struct mapping *module = layout_find(space->layout, patch->descriptor.site);
        if (has_slots &&
            remote_write(space->memory, patch->descriptor.site, bytes, patch->descriptor.patch_size) &&
            ((proven && module == proven) || patch_is_in_place(space, patch)))
            proven = module;
        else
            *patch =
                (struct patch){.descriptor = patch->descriptor, .kind = PROBE_NONE, .entry = patch->entry};
    }
    patch_set_add_all(&space->patches, patches, count);
    return true;
}

enum outcome patch_install(struct tracees *tracees, struct thread *thread, struct patch wanted,
                           struct address_range function, struct error *error)
{
    enum outcome outcome = patch_prepare(tracees, thread, &wanted, function, error);
    if (outcome != OUTCOME_DONE)
        return outcome;
    if (!patch_commit(tracees, thread->process->space, &wanted, 1))
        return OUTCOME_LATER;
    return wanted.kind != PROBE_NONE || fail(error, PATCH_NOT_WRITTEN) ? OUTCOME_DONE : OUTCOME_REFUSED;
}
