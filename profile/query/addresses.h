/* These queries give the time of each instruction. */
#pragma once

#include "profile/query/profile.h"

struct address_row {
    uint64_t address; /* For a call, this lies somewhere inside its instruction. */
    uint64_t self_ns;
    uint64_t total_ns; /* This includes callees and waiting. */
    uint32_t location;
    bool in_function; /* It is in the function that was asked about, which may be inlined or folded. */
};

/* Returns the addresses with any time in the function's module, in order. The caller frees them. */
struct address_row *profile_addresses(const struct profile *profile, const struct model *model,
                                      uint32_t function, size_t *count);

/* Tells whether the address belongs to this line, itself or through inlined code. */
bool profile_address_is_at(const struct model *model, const struct address_row *row, const char *file,
                           unsigned number);

/* Returns the function that a call instruction spends most in, or NONE. */
uint32_t profile_callee_of_instruction(const struct profile *profile, const struct model *model,
                                       uint32_t module, struct address_range instruction);
