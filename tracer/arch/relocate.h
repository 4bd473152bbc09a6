/* This moves instructions to another address, and finds the jumps among them, with Capstone. Only
 * one thread may use it. */
#pragma once

#include "base/error.h"
#include "tracer/arch/encoding.h"

/* These are the instructions that a patch displaced, rewritten to run at another address. */
struct moved_code {
    uint8_t bytes[96];
    uint8_t size;
    uint8_t taken; /* They stand for this many original bytes. */
    bool has_call;
    uint8_t step_count;
    struct moved_step {
        uint8_t original, moved; /* One instruction has these offsets in the two places. */
        uint8_t pushed; /* The copy has pushed this many bytes that the original has not pushed yet. */
    } steps[12];
};

/* Moves the instructions that cover `needed` bytes at `from`, and adds a jump back. Where control leaves
 * sooner, the rest must be padding. */
bool arch_move_code(const uint8_t *code, size_t size, remote_address from, size_t needed, remote_address to,
                    struct moved_code *moved, struct error *error);

/* Tells whether a jump in `code`, which lies at `address`, lands in [low, high). */
bool arch_jumps_into(const uint8_t *code, size_t size, remote_address address, remote_address low,
                     remote_address high);

/* Tells whether a function is still setting up its frame after the last instruction that starts within a
 * jump's bytes. A compiler makes no jump to such a place, since the stack is deeper wherever the jump could
 * be. */
bool arch_starts_with_long_prologue(const uint8_t *code, size_t size);
