/* This holds a function's machine code with what the symbols say of it, and disassembles it. */
#pragma once

#include "symbols/arch/instruction.h"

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
    struct loop *loops; /* symbols/loops.h finds these when it is first asked. */
    size_t loop_count;
    bool has_been_searched;
};

void machine_code_done(struct machine_code *code);

/* Returns the width of the widest vectors that this processor has, in bits. */
unsigned processor_vector_bits(void);

struct disassembler;

/* The bytes must outlive the disassembler. */
struct disassembler *disassembler_new(const uint8_t *bytes, struct address_range range);
bool disassembler_next(struct disassembler *disassembler, struct instruction *instruction);
void disassembler_free(struct disassembler *disassembler);
