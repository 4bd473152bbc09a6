/* A function's machine code with what the symbols say of it, and its disassembly. */
#pragma once

#include "base/range.h"

/* Where the source line changes, or an instruction leads to something with a name. */
struct code_mark {
    uint64_t address;
    const char *file; /* or NULL */
    unsigned line;
    const char *target; /* or NULL */
};

struct machine_code {
    struct address_range range;
    const char *name;
    uint8_t *bytes;
    struct code_mark *marks; /* sorted */
    size_t mark_count;
};

void machine_code_done(struct machine_code *code);

struct instruction {
    struct address_range range;
    char text[128];
    uint64_t target;         /* of a direct jump or call, or 0 */
    uint64_t target_pointer; /* what an indirect one reads its target from, or 0 */
};

struct disassembler;

/* The bytes must outlive it. */
struct disassembler *disassembler_new(const uint8_t *bytes, struct address_range range);
bool disassembler_next(struct disassembler *disassembler, struct instruction *instruction);
void disassembler_free(struct disassembler *disassembler);
