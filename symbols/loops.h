/* This finds the loops in a function's machine code, and counts what they are made of. */
#pragma once

#include "symbols/arch/machine_code.h"

struct loop {
    struct address_range range;
    unsigned instructions, calls, atomics;
    unsigned divisions;        /* Square roots and divisions of integers count too. */
    unsigned scalars, vectors; /* These count the floating-point operations of each kind. */
    unsigned integer_vectors;
    unsigned vector_bits;   /* This is the width of its widest operation, or 0. */
    bool uses_old_encoding; /* All its floating-point operations are from before AVX. */
    bool spins;             /* It waits for another thread. */
    /* It goes straight through arrays, and no step needs a number from the step before. */
    bool has_independent_steps;
};

/* Returns the innermost loop around the address, or NULL. It lasts as long as the code. */
const struct loop *loops_around(struct machine_code *code, uint64_t address);

/* Tells whether the function has a loop that waits for another thread. */
bool loops_spin(struct machine_code *code);

/* Tells whether the instruction at this address, or the one before it, divides. A processor stops for a
 * sample only when a slow instruction has ended. */
bool loops_divide_at(const struct machine_code *code, const struct loop *loop, uint64_t address);
