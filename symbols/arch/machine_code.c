#include "symbols/arch/machine_code.h"

#include "base/memory.h"
#include "symbols/arch/operations.h"

#include <capstone.h>
#include <stdlib.h>
#include <string.h>

struct disassembler {
    csh handle;
    cs_insn *decoded;
    const uint8_t *bytes;
    size_t left;
    uint64_t address;
};

void machine_code_done(struct machine_code *code)
{
    free(code->bytes);
    free(code->marks);
    free(code->loops);
}

unsigned processor_vector_bits(void)
{
    return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx2") ? 256 : 128;
}

struct disassembler *disassembler_new(const uint8_t *bytes, struct address_range range)
{
    struct disassembler *disassembler = memory_zeroed(sizeof *disassembler);
    *disassembler =
        (struct disassembler){.bytes = bytes, .left = range.end - range.start, .address = range.start};
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &disassembler->handle) == CS_ERR_OK) {
        cs_option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
        disassembler->decoded = cs_malloc(disassembler->handle);
    }
    return disassembler;
}

void disassembler_free(struct disassembler *disassembler)
{
    if (disassembler->decoded)
        cs_free(disassembler->decoded, 1);
    cs_close(&disassembler->handle);
    free(disassembler);
}

/* Capstone lacks some of AVX-512. Its encoding gives the length anyway, which keeps the rest in step. */
static size_t length_of_unknown(const uint8_t *bytes, size_t left)
{
    uint8_t code[16] = {0};
    memcpy(code, bytes, MIN(left, sizeof code));
    size_t prefix = code[0] == 0x62 ? 4 : code[0] == 0xc4 ? 3 : code[0] == 0xc5 ? 2 : 0;
    if (!prefix)
        return 1;
    unsigned map = prefix == 2 ? 1 : code[1] & 7, opcode = code[prefix], mode = code[prefix + 1] >> 6;
    bool indexed = mode != 3 && (code[prefix + 1] & 7) == 4;
    bool absolute = mode == 0 && (code[prefix + 1 + indexed] & 7) == 5;
    bool immediate =
        map == 3 ||
        (map == 1 && (opcode >> 2 == 0x70 >> 2 || opcode == 0xc2 || (opcode >= 0xc4 && opcode <= 0xc6)));
    return MIN(left, prefix + 2 + indexed + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0) + immediate);
}

static void skip_unknown(struct disassembler *disassembler, struct instruction *instruction)
{
    size_t length = length_of_unknown(disassembler->bytes, disassembler->left);
    int used = sprintf(instruction->text, "(unknown)");
    for (size_t i = 0; i < length; i++)
        used += sprintf(instruction->text + used, " %02x", disassembler->bytes[i]);
    operations_describe_unknown(disassembler->bytes, length, instruction);
    disassembler->bytes += length;
    disassembler->left -= length;
    disassembler->address += length;
}

static struct memory_operand memory_operand_of(const cs_insn *decoded)
{
    const cs_x86 *detail = &decoded->detail->x86;
    for (const cs_x86_op *operand = detail->operands; operand < detail->operands + detail->op_count;
         operand++) {
        if (operand->type != X86_OP_MEM || operand->mem.base == X86_REG_RSP || operand->mem.index)
            continue;
        uint64_t distance = (uint64_t)operand->mem.disp;
        if (operand->mem.base == X86_REG_RIP)
            return (struct memory_operand){.address = decoded->address + decoded->size + distance};
        return (struct memory_operand){.offset = operand->mem.disp > 0 ? distance : 0};
    }
    return (struct memory_operand){0};
}

bool disassembler_next(struct disassembler *disassembler, struct instruction *instruction)
{
    cs_insn *decoded = disassembler->decoded;
    if (!decoded || !disassembler->left)
        return false;
    *instruction = (struct instruction){.range.start = disassembler->address};
    if (cs_disasm_iter(disassembler->handle, &disassembler->bytes, &disassembler->left,
                       &disassembler->address, decoded)) {
        snprintf(instruction->text, sizeof instruction->text, "%-7.24s %.100s", decoded->mnemonic,
                 decoded->op_str);
        const cs_x86_op *operand = decoded->detail->x86.operands;
        bool branches = cs_insn_group(disassembler->handle, decoded, X86_GRP_JUMP) ||
                        cs_insn_group(disassembler->handle, decoded, X86_GRP_CALL);
        if (branches && operand->type == X86_OP_IMM)
            instruction->target = (uint64_t)operand->imm;
        else if (branches && operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
            instruction->target_pointer = disassembler->address + (uint64_t)operand->mem.disp;
        instruction->operand = memory_operand_of(decoded);
        operations_describe(disassembler->handle, decoded, instruction);
    } else {
        skip_unknown(disassembler, instruction);
    }
    instruction->range.end = disassembler->address;
    return true;
}
