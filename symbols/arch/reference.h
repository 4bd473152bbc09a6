/* This finds the addresses that x86-64 code refers to. */
#pragma once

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
