/* This finds the addresses that x86-64 code refers to, without a disassembler. */
#pragma once

#include "symbols/image.h"

enum {
    REFERENCE_SIZE = 7
};

/* Returns the address that the instruction `code`, which lies at `at`, puts in a register. Returns 0 for any
 * instruction but a pc-relative lea or mov. */
uint64_t reference_target(struct image *image, const uint8_t code[REFERENCE_SIZE], uint64_t at);
