/* An instruction is described in terms that fit any processor. */
#pragma once

#include "base/range.h"

enum flow {
    FLOW_ONWARD,
    FLOW_CALL,
    FLOW_BRANCH, /* It may go on or jump. */
    FLOW_JUMP    /* It never goes on, as with a return. */
};

enum operation {
    OPERATION_OTHER,
    OPERATION_ARITHMETIC, /* This and the next are on floating-point numbers. */
    OPERATION_DIVISION,   /* A square root counts too, since the same unit computes it. */
    OPERATION_INTEGER_DIVISION,
    OPERATION_INTEGER_VECTOR,
    OPERATION_ATOMIC,
    OPERATION_PAUSE, /* Only a loop that waits for another thread has this. */
};

/* An instruction names a variable by its address, or a field by its offset. The other is 0. */
struct memory_operand {
    uint64_t address, offset;
};

struct instruction {
    struct address_range range;
    char text[128];
    enum flow flow;
    enum operation operation;
    unsigned vector_bits; /* It is 0 for an operation on one number. */
    bool is_old_encoding; /* It is from before AVX, so its compiler was not allowed to use that. */
    /* These are sets of registers, which tell how the steps of a loop depend on each other. */
    uint64_t reads, writes, addresses_by;
    bool loads, stores;    /* The stack does not count. */
    bool has_wide_operand; /* It reaches more memory at once than a number takes. */
    bool is_masked;        /* A mask register leaves out some of that memory. */
    struct memory_operand operand;
    uint64_t target;         /* A direct jump or call leads here. For other instructions it is 0. */
    uint64_t target_pointer; /* An indirect jump or call reads its target from here, or this is 0. */
};

/* In a set of registers, these bits stand for those that hold floating-point numbers. */
#define VECTOR_REGISTERS (~(uint64_t)UINT32_MAX)
