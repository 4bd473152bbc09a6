/* This checks that a call leaves its arguments as they were, and stays inside them. They lie in the host's
 * own memory, so a checksum and watchpoints stand in for guard pages. */
#pragma once

#include "inject/check/guard.h"
#include "wire/shared_tables.h"

struct checked_input {
    struct guarded_block record;
    uint64_t checksum;
    bool has_checksum;
};

struct input_order {
    uint64_t start, size;
    unsigned argument;
    uint32_t entry;
    bool is_constant;
    bool stands_alone;        /* Nothing that the extension may touch lies just before or after it. */
    struct short_stack stack; /* The extension got hold of the data here. */
};

/* Tells whether there is time to check an argument of the entry that starts at `frame`, and counts it if not.
 */
bool input_is_affordable(struct check_table *check, uint64_t frame, unsigned argument);

/* Tells whether the data is all of a block of the allocator's, and so stands alone. */
bool input_fills_its_block(uint64_t start, uint64_t size);

void input_begin(struct check_table *check, struct checked_input *input, const struct input_order *order);
void input_compare(struct shared_tables *tables, struct checked_input *input);
