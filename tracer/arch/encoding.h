/* These few instruction patterns are written or recognised without a disassembler. */
#pragma once

#include "base/range.h"
#include "tracer/os/remote_memory.h"

enum {
    ARCH_TRAP = 0xcc,
    ARCH_TRAP_SIZE = 1,
    ARCH_JUMP_SIZE = 5,
    ARCH_LANDING_PAD_SIZE = 4,
    ARCH_SYSCALL_SIZE = 2,
    ARCH_LONGEST_INSTRUCTION = 15
};

bool arch_is_syscall(const uint8_t code[ARCH_SYSCALL_SIZE]);

/* Returns the size of an endbr64 at `code`, or 0 if there is none. A patch leaves it in place. */
size_t arch_landing_pad_size(const uint8_t *code, size_t size);

/* Sets a bit for each of the `count` addresses from `low` on where a long jump may land. It does not decode,
 * so it is fast and marks too many. */
void arch_mark_far_jumps(const uint8_t *code, size_t size, uint64_t address, uint64_t low, size_t count,
                         uint8_t *bits);

void arch_encode_jump(uint8_t *bytes, remote_address at, remote_address target);

/* Writes the bytes of a slot from SLOT_PROLOGUE up to SLOT_MOVED. */
void arch_encode_slot_prologue(uint8_t *bytes, remote_address slot, remote_address common_code);

enum call_kind {
    CALL_NONE,
    CALL_INDIRECT,
    CALL_DIRECT,
    CALL_THROUGH_POINTER
};

/* Reads the 8 bytes before a possible return address. `*target` is the callee, or where its address lies. */
enum call_kind arch_call_before(const uint8_t before[8], remote_address return_address,
                                remote_address *target);

/* If the 16 bytes at `address` are a linker's stub, gives the place of the pointer that it jumps through. */
bool arch_linker_stub_pointer(const uint8_t code[16], remote_address address, remote_address *pointer);

bool arch_saves_frame_pointer_first(const uint8_t code[16]);

/* Tells whether any bytes of the code, which lies at `address`, look like a jump into the range. */
bool arch_may_jump_into(const uint8_t *code, size_t size, remote_address address, struct address_range range);
