/* A canary is a run of known bytes beside a block. If one has changed, something wrote there. */
#pragma once

#include "wire/problem.h"

enum {
    CANARY = 0xa7 /* No likely number, pointer or text has this byte throughout. */
};

static inline void canary_lay(uint64_t start, uint64_t size)
{
    for (uint64_t i = 0; i < size; i++)
        ((volatile uint8_t *)start)[i] = CANARY;
}

/* Returns the address of the changed byte that is nearest to the block, or 0, and lays the canary anew. */
static inline uint64_t canary_mend(uint64_t start, uint64_t size, enum problem_kind side)
{
    for (uint64_t i = 0; i < size; i++) {
        uint64_t address = side == PROBLEM_OVERFLOW ? start + i : start + size - 1 - i;
        if (*(const uint8_t *)address != CANARY) {
            canary_lay(start, size);
            return address;
        }
    }
    return 0;
}
