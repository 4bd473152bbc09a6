/* This reads from a module's unwind tables how to get from a frame to its caller's. libgcc's unwinder would
 * trust the tables, and fault or abort on damaged ones. This one only gives up. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A register has one of these in place of the offset that it is saved at. */
enum {
    UNCHANGED,
    LOST
};

/* The offsets are from the CFA, which is the stack pointer as it was before the call. */
struct frame_rule {
    uint64_t cfa_register;
    int64_t cfa_offset, frame_pointer_offset, return_offset;
};

/* `index` is the address of the module's .eh_frame_hdr. */
bool frame_rule_at(uint64_t index, uint64_t pc, struct frame_rule *rule);
