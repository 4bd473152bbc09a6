/* This reads the instructions around an address at which a thread was stopped. */
#pragma once

#include "symbols/image.h"

/* These are registers as a text lists them, by their usual names in either case. */
struct named_registers {
    struct named_register {
        char name[4];
        uint64_t value;
    } items[32];
    size_t count;
};

bool stopped_code_pc(const struct named_registers *registers, uint64_t *pc);

/* Tells whether a call could return to the address. */
bool stopped_code_follows_call(struct image *image, uint64_t address);

bool stopped_code_divides_integers(struct image *image, uint64_t address);

/* Works out which memory the instruction uses. Fails unless that is exactly one place, and the registers
 * show it. */
bool stopped_code_memory_used(struct image *image, uint64_t address, const struct named_registers *registers,
                              uint64_t *used);
