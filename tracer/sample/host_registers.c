#include "tracer/sample/host_registers.h"

#include "tracer/arch/stubs.h"

void host_registers_undo_detour(const struct address_space *space, registers *values)
{
    struct detour_frame frame;
    if ((patch_set_is_at_stub(&space->patches, arch_pc(values), stub_finished) ||
         patch_set_is_at_stub(&space->patches, arch_pc(values), stub_finish)) &&
        remote_read(space->memory, arch_sp(values), &frame, offsetof(struct detour_frame, message)))
        arch_undo_detour(values, &frame);
}

bool host_registers_undo_displacement(const struct address_space *space, registers *values)
{
    const struct patch *trap = patch_set_at(&space->patches, arch_pc(values) - ARCH_TRAP_SIZE);
    if (trap && trap->kind == PROBE_TRAP)
        return false;
    const struct mapping *mapping = layout_find(space->layout, arch_pc(values));
    if (!mapping || !mapping->ours)
        return true;
    const struct patch *patch = patch_set_with_slot(&space->patches, arch_pc(values));
    for (size_t i = 0; patch && patch->kind == PROBE_JUMP && i < patch->moved.step_count; i++) {
        struct moved_step step = patch->moved.steps[i];
        if (patch->slot + SLOT_MOVED + step.moved == arch_pc(values)) {
            arch_set_pc(values, patch->descriptor.site + step.original);
            arch_set_sp(values, arch_sp(values) + step.pushed);
            return true;
        }
    }
    return false;
}
