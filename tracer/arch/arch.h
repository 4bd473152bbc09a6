/* What the tracer needs to know about x86-64. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

/* An address in a traced process; never a pointer of ours. */
typedef uint64_t remote_address;

typedef struct user_regs_struct registers;

enum {
    ARCH_RED_ZONE = 128,
    ARCH_TRAP = 0xcc,
    ARCH_JUMP_SIZE = 5,
    ARCH_LONGEST_INSTRUCTION = 15
};

/* These fail only for a thread that is dying, which wait will report. */
bool arch_get_registers(pid_t tid, registers *values);
bool arch_set_registers(pid_t tid, const registers *values);

static inline bool arch_is_native(const registers *values)
{
    return values->cs == 0x33;
}

/* A stop makes a few system calls fail with EINTR although no handler runs. This has the kernel restart
 * such a call unless one does. Returns whether `values` changed. */
bool arch_hide_interruption(registers *values);

/* Does what the kernel would do to restart an interrupted system call, so that the thread can be resumed
 * from `values` at any later stop. */
void arch_apply_restart(registers *values);

/* Instructions that were displaced by a patch, rewritten to run at another address. */
struct moved_code {
    uint8_t bytes[96];
    uint8_t size;
    uint8_t taken; /* how many original bytes they stand for */
    bool has_call;
    uint8_t step_count;
    struct moved_step {
        uint8_t original, moved; /* offsets of one instruction in the two places */
        uint8_t pushed;          /* bytes on the stack that the original has not pushed yet */
    } steps[12];
};

/* Moves the instructions that cover `needed` bytes at `from`, and adds a jump back. Where control leaves
 * sooner, the rest must be padding. */
bool arch_move_code(const uint8_t *code, size_t size, remote_address from, size_t needed, remote_address to,
                    struct moved_code *moved, struct error *error);

/* The size of an endbr64 at `code`, which a patch leaves in place, or 0. */
size_t arch_landing_pad_size(const uint8_t *code, size_t size);

/* Whether a jump in `code`, which lies at `address`, lands in [low, high). */
bool arch_jumps_into(const uint8_t *code, size_t size, remote_address address, remote_address low,
                     remote_address high);

/* Sets a bit for each of the `count` addresses from `low` on where a long jump may land. It does not decode,
 * so it is fast and marks too many. */
void arch_mark_far_jumps(const uint8_t *code, size_t size, uint64_t address, uint64_t low, size_t count,
                         uint8_t *bits);

/* Whether these words of a stack look like a signal frame, from its saved pc on. */
bool arch_is_saved_pc(const uint64_t *words, size_t count);

bool arch_has_xsave(void);

struct stub_frame;

/* Turns the registers of a thread that has stopped to ask into those that it had at the patch. */
void arch_leave_stub(registers *values, const struct stub_frame *frame, remote_address site);

void arch_encode_jump(uint8_t *bytes, remote_address at, remote_address target);

/* The bytes from SLOT_PROLOGUE to SLOT_MOVED. */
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
