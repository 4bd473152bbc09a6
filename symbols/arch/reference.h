/* This finds the addresses that x86-64 code refers to. */
#pragma once

#include "symbols/arch/instruction.h"
#include "symbols/image.h"

enum {
    REFERENCE_SIZE = 7,
    DWARF_FRAME_POINTER = 6 /* This is the register's number in debug information. */
};

/* Returns the address that the instruction `code`, which lies at `at`, puts in a register. Returns 0 for any
 * instruction but a pc-relative lea or mov. */
uint64_t reference_target(struct image *image, const uint8_t code[REFERENCE_SIZE], uint64_t at);

/* A call names its target itself, or reads it from a pointer. What it does not use is 0. */
struct call_reference {
    uint64_t target, pointer;
};

/* Decodes the call that returns to this address. Both fields are 0 for a call through a register. */
struct call_reference reference_of_call(struct image *image, uint64_t return_address);

/* Returns the address that a call passes as its first argument, or 0 where the code does not show one.
 * `code` reaches from the start of the calling function to the end of the call. */
uint64_t reference_in_first_argument(struct image *image, struct address_range code);

/* Returns the pointer that a linker's stub jumps through, or 0. */
uint64_t reference_of_stub(struct image *image, uint64_t address);

/* Returns the first function that this one calls without going through the linker's stubs, or 0. */
uint64_t reference_first_private_callee(struct image *image, const char *exported);

/* Lists the variables and fields that a small function uses. The caller frees them. */
struct memory_operand *reference_list_operands(struct image *image, const char *exported, size_t *count);
