#include "tracer/arch/encoding.h"

#include "wire/stub.h"

#include <string.h>
#include <sys/param.h>

static remote_address relative_target(const uint8_t *displacement, remote_address next_instruction)
{
    int32_t distance;
    memcpy(&distance, displacement, sizeof distance);
    return next_instruction + (uint64_t)distance;
}

size_t arch_landing_pad_size(const uint8_t *code, size_t size)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    return size >= sizeof endbr64 && memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
}

void arch_mark_far_jumps(const uint8_t *code, size_t size, uint64_t address, uint64_t low, size_t count,
                         uint8_t *bits)
{
    for (size_t at = 0; at + ARCH_JUMP_SIZE <= size; at++) {
        uint64_t offset = relative_target(code + at + 1, address + at + ARCH_JUMP_SIZE) - low;
        if (offset < count && (code[at] == 0xe9 || (at && code[at - 1] == 0x0f && code[at] >> 4 == 8)))
            setbit(bits, offset);
    }
}

bool arch_may_jump_into(const uint8_t *code, size_t size, remote_address address, struct address_range range)
{
    for (size_t at = 0; at + 2 <= size; at++) {
        bool is_short = code[at] >> 4 == 7 || code[at] == 0xeb || (code[at] & 0xfc) == 0xe0;
        bool is_far = code[at] == 0xe9 || (at && code[at - 1] == 0x0f && code[at] >> 4 == 8);
        if ((is_short && range_holds(range, address + at + 2 + (uint64_t)(int8_t)code[at + 1])) ||
            (is_far && at + ARCH_JUMP_SIZE <= size &&
             range_holds(range, relative_target(code + at + 1, address + at + ARCH_JUMP_SIZE))))
            return true;
    }
    return false;
}

void arch_encode_jump(uint8_t *bytes, remote_address at, remote_address target)
{
    uint32_t distance = (uint32_t)(target - at - ARCH_JUMP_SIZE);
    bytes[0] = 0xe9;
    memcpy(bytes + 1, &distance, sizeof distance);
}

void arch_encode_slot_prologue(uint8_t *bytes, remote_address slot, remote_address common_code)
{
    enum {
        JUMP = 10
    };
    static const uint8_t prologue[SLOT_MOVED - SLOT_PROLOGUE] = {
        0x41,
        0x53, /* push %r11 */
        0x50, /* push %rax */
        0x4c,
        0x8d,
        0x1d,
        0x100 - (SLOT_PROLOGUE + JUMP),
        0xff,
        0xff,
        0xff,                               /* lea slot(%rip), %r11 */
        [SLOT_PASS - SLOT_PROLOGUE] = 0x58, /* pop %rax */
        0x41,
        0x5b, /* pop %r11 */
    };
    memcpy(bytes, prologue, sizeof prologue);
    arch_encode_jump(bytes + JUMP, slot + SLOT_PROLOGUE + JUMP, common_code);
}

/* Returns the size of the instruction if `code` starts with `call *operand`, and otherwise 0. */
static size_t indirect_call_size(const uint8_t *code, size_t size)
{
    unsigned mode = code[1] >> 6, base = code[1] & 7;
    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    bool indexed = mode != 3 && base == 4;
    if (indexed && size < 3)
        return 0;
    bool absolute = mode == 0 && (indexed ? code[2] & 7 : base) == 5;
    return 2U + indexed + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

enum call_kind arch_call_before(const uint8_t before[8], remote_address return_address,
                                remote_address *target)
{
    *target = relative_target(before + 4, return_address);
    if (before[3] == 0xe8)
        return CALL_DIRECT;
    if (before[2] == 0xff && before[3] == 0x15)
        return CALL_THROUGH_POINTER;
    for (size_t size = 2; size <= 7; size++)
        if (indirect_call_size(before + 8 - size, size) == size)
            return CALL_INDIRECT;
    return CALL_NONE;
}

bool arch_linker_stub_pointer(const uint8_t code[16], remote_address address, remote_address *pointer)
{
    size_t at = arch_landing_pad_size(code, 16);
    at += code[at] == 0xf2; /* Skip a bnd prefix. */
    *pointer = relative_target(code + at + 2, address + at + 6);
    return code[at] == 0xff && code[at + 1] == 0x25;
}

bool arch_saves_frame_pointer_first(const uint8_t code[16])
{
    return code[arch_landing_pad_size(code, 16)] == 0x55;
}

bool arch_is_syscall(const uint8_t code[ARCH_SYSCALL_SIZE])
{
    return code[0] == 0x0f && code[1] == 0x05;
}
