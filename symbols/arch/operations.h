/* This tells what an x86-64 instruction does. */
#pragma once

#include "symbols/arch/instruction.h"

#include <capstone.h>

void operations_describe(csh handle, const cs_insn *decoded, struct instruction *instruction);

/* Does the same from the encoding alone, for the part of AVX-512 that Capstone lacks. */
void operations_describe_unknown(const uint8_t *bytes, size_t length, struct instruction *instruction);
