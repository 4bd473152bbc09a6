#include "symbols/arch/reference.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/arch/machine_code.h"
#include "symbols/exports.h"

#include <string.h>

uint64_t reference_target(struct image *image, const uint8_t code[REFERENCE_SIZE], uint64_t at)
{
    enum {
        LEA = 0x8d,
        MOV = 0x8b
    };
    if ((code[0] & 0xfb) != 0x48 || (code[1] != LEA && code[1] != MOV) || (code[2] & 0xc7) != 0x05)
        return 0;
    int32_t distance;
    memcpy(&distance, code + 3, sizeof distance);
    uint64_t operand = at + REFERENCE_SIZE + (uint64_t)distance;
    return code[1] == LEA ? operand : image_pointer_at(image, operand);
}

struct call_reference reference_of_call(struct image *image, uint64_t return_address)
{
    uint8_t code[6];
    int32_t distance;
    if (!image_read(image, return_address - sizeof code, code, sizeof code))
        return (struct call_reference){0};
    memcpy(&distance, code + 2, sizeof distance);
    uint64_t operand = return_address + (uint64_t)distance;
    return (struct call_reference){code[1] == 0xe8 && image_is_code(image, operand) ? operand : 0,
                                   code[0] == 0xff && code[1] == 0x15 ? operand : 0};
}

/* In a loop, the compiler keeps the address in another register, so copies are followed too. */
uint64_t reference_in_first_argument(struct image *image, struct address_range code)
{
    enum {
        RDI = 5 /* This is its bit in an instruction's sets of registers. */
    };
    AUTO_FREE uint8_t *bytes = memory_zeroed(code.end - code.start);
    if (!image_read(image, code.start, bytes, code.end - code.start))
        return 0;
    uint64_t values[64] = {0};
    struct disassembler *disassembler = disassembler_new(bytes, code);
    for (struct instruction step; disassembler_next(disassembler, &step);) {
        uint64_t value = 0;
        if (step.range.end - step.range.start == REFERENCE_SIZE)
            value = reference_target(image, bytes + (step.range.start - code.start), step.range.start);
        else if (text_starts_with(step.text, "mov ") && step.reads && !step.loads)
            value = values[__builtin_ctzll(step.reads)];
        for (uint64_t written = step.writes; written; written &= written - 1)
            values[__builtin_ctzll(written)] = value;
    }
    disassembler_free(disassembler);
    return values[RDI];
}

uint64_t reference_of_stub(struct image *image, uint64_t address)
{
    uint8_t bytes[16];
    if (!image_read(image, address, bytes, sizeof bytes))
        return 0;
    struct disassembler *disassembler =
        disassembler_new(bytes, (struct address_range){address, address + sizeof bytes});
    struct instruction instruction = {0};
    while (disassembler_next(disassembler, &instruction) && text_starts_with(instruction.text, "endbr64")) {
    }
    disassembler_free(disassembler);
    return instruction.target_pointer;
}

uint64_t reference_first_private_callee(struct image *image, const char *exported)
{
    uint8_t bytes[256];
    struct address_range code;
    if (!image_find_export(image, exported, &code) || code.end - code.start > sizeof bytes ||
        !image_read(image, code.start, bytes, code.end - code.start))
        return 0;
    struct disassembler *disassembler = disassembler_new(bytes, code);
    uint64_t callee = 0;
    for (struct instruction instruction; !callee && disassembler_next(disassembler, &instruction);)
        if (instruction.flow == FLOW_CALL && instruction.target &&
            !reference_of_stub(image, instruction.target))
            callee = instruction.target;
    disassembler_free(disassembler);
    return callee;
}

struct memory_operand *reference_list_operands(struct image *image, const char *exported, size_t *count)
{
    uint8_t bytes[2048];
    struct address_range code;
    struct memory_operand *operands = NULL;
    *count = 0;
    if (!image_find_export(image, exported, &code) || code.end - code.start > sizeof bytes ||
        !image_read(image, code.start, bytes, code.end - code.start))
        return NULL;
    struct disassembler *disassembler = disassembler_new(bytes, code);
    for (struct instruction instruction; disassembler_next(disassembler, &instruction);)
        if (instruction.flow == FLOW_ONWARD && (instruction.operand.address || instruction.operand.offset))
            *APPEND(operands, *count) = instruction.operand;
    disassembler_free(disassembler);
    return operands;
}
