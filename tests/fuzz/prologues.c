#include "tests/fuzz/fuzz.h"
#include "tracer/arch/relocate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const remote_address from = 0x7f0000001000, far = from + 0x7ff00000;
    struct moved_code moved;
    for (size_t needed = 1; needed <= ARCH_JUMP_SIZE; needed += ARCH_JUMP_SIZE - 1) {
        if (!arch_move_code(data, size, from, needed, far, &moved, &(struct error){0}))
            continue;
        if (moved.size > sizeof moved.bytes || moved.step_count > COUNT_OF(moved.steps))
            abort();
        for (size_t i = 0; i < moved.step_count; i++)
            if (moved.steps[i].moved >= moved.size)
                abort();
    }
    uint8_t targets[8] = {0};
    arch_jumps_into(data, size, from, from, from + ARCH_JUMP_SIZE);
    arch_mark_far_jumps(data, size, from, from, 8 * sizeof targets, targets);
    arch_landing_pad_size(data, size);
    return 0;
}
