/* This holds a function's machine code with what the symbols say of it, and disassembles it. */
#pragma once

#include "base/range.h"

/* A mark stands where the source line changes, or where an instruction leads to something with a name. */
struct code_mark {
    uint64_t address;
    const char *file; /* This is NULL if the line is not known. */
    unsigned line;
    const char *target; /* This names what the instruction leads to, or is NULL. */
};

struct machine_code {
    struct address_range range;
    const char *name;
    uint8_t *bytes;
    struct code_mark *marks; /* These are sorted by address. */
    size_t mark_count;
};

void machine_code_done(struct machine_code *code);

struct instruction {
    struct address_range range;
    char text[128];
    uint64_t target;         /* A direct jump or call leads here. For other instructions it is 0. */
    uint64_t target_pointer; /* An indirect jump or call reads its target from here, or this is 0. */
};

struct disassembler;

/* The bytes must outlive the disassembler. */
struct disassembler *disassembler_new(const uint8_t *bytes, struct address_range range);
bool disassembler_next(struct disassembler *disassembler, struct instruction *instruction);
void disassembler_free(struct disassembler *disassembler);
