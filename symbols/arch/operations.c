#include "symbols/arch/operations.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* The parts of one register share a bit. The stack pointer and the program counter have none. */
static uint64_t bit_of(unsigned name)
{
    static const x86_reg parts[][3] = {
        {X86_REG_RAX, X86_REG_EAX, X86_REG_AL},  {X86_REG_RBX, X86_REG_EBX, X86_REG_BL},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CL},  {X86_REG_RDX, X86_REG_EDX, X86_REG_DL},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SIL}, {X86_REG_RDI, X86_REG_EDI, X86_REG_DIL},
        {X86_REG_RBP, X86_REG_EBP, X86_REG_BPL}};
    static const struct {
        x86_reg first;
        unsigned count, bit;
    } series[] = {{X86_REG_R8, 8, 8},     {X86_REG_R8D, 8, 8},    {X86_REG_R8B, 8, 8},
                  {X86_REG_XMM0, 32, 32}, {X86_REG_YMM0, 32, 32}, {X86_REG_ZMM0, 32, 32}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (name == parts[i][0] || name == parts[i][1] || name == parts[i][2])
            return UINT64_C(1) << i;
    for (size_t i = 0; i < COUNT_OF(series); i++)
        if (name - series[i].first < series[i].count)
            return UINT64_C(1) << (series[i].bit + name - series[i].first);
    return 0;
}

static enum operation operation_named(const char *name)
{
    static const struct {
        const char *pattern;
        enum operation operation;
    } operations[] = {
        {"@(?(v)@(div|sqrt)[sp][sd]|fdiv*|fsqrt)", OPERATION_DIVISION},
        {"@(?(v)@(add|sub|addsub|mul|min|max)[sp][sd]|vf?(n)m@(add|sub)*|f@(add|sub|mul)*)",
         OPERATION_ARITHMETIC},
        {"?(i)div", OPERATION_INTEGER_DIVISION},
        {"?(v)p@(add|sub|mul|madd|min|max|cmp)*", OPERATION_INTEGER_VECTOR},
        {"pause", OPERATION_PAUSE},
    };
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (text_matches(name, operations[i].pattern))
            return operations[i].operation;
    return OPERATION_OTHER;
}

/* Matching patterns takes several times as long as decoding, so it is done once for each kind of instruction.
 */
static enum operation operation_of(const cs_insn *decoded)
{
    static _Thread_local struct {
        bool is_known;
        uint8_t operation;
    } kinds[X86_INS_ENDING];
    if (text_starts_with(decoded->mnemonic, "lock "))
        return OPERATION_ATOMIC;
    if (decoded->id >= COUNT_OF(kinds) || strchr(decoded->mnemonic, ' '))
        return OPERATION_OTHER;
    if (!kinds[decoded->id].is_known)
        kinds[decoded->id] = (typeof(*kinds)){true, (uint8_t)operation_named(decoded->mnemonic)};
    return kinds[decoded->id].operation;
}

static void describe_registers(csh handle, const cs_insn *decoded, struct instruction *instruction)
{
    enum {
        SMALLEST_VECTOR = 16
    };
    const cs_x86 *detail = &decoded->detail->x86;
    cs_regs read, written;
    uint8_t read_count = 0, written_count = 0;
    cs_regs_access(handle, decoded, read, &read_count, written, &written_count);
    while (read_count--)
        instruction->reads |= bit_of(read[read_count]);
    while (written_count--)
        instruction->writes |= bit_of(written[written_count]);
    /* A register that is cleared against itself does not depend on its old value. */
    if (strstr(decoded->mnemonic, "xor") && detail->op_count >= 2 && detail->operands[1].type == X86_OP_REG &&
        detail->operands[0].reg == detail->operands[1].reg)
        instruction->reads = 0;
    for (int i = 0; i < detail->op_count && decoded->id != X86_INS_LEA && decoded->id != X86_INS_NOP; i++) {
        const cs_x86_op *operand = &detail->operands[i];
        uint64_t by =
            operand->type == X86_OP_MEM ? bit_of(operand->mem.base) | bit_of(operand->mem.index) : 0;
        bool is_target = i == 0 && strstr(decoded->mnemonic, "mov");
        instruction->has_wide_operand |= operand->type == X86_OP_MEM && operand->size >= SMALLEST_VECTOR;
        instruction->addresses_by |= by;
        instruction->stores |= by && is_target;
        instruction->loads |= by && !is_target;
    }
}

/* The prefix of AVX-512 names the mask register in its last byte, where 0 stands for none. */
static bool is_masked(const uint8_t *bytes, size_t length)
{
    return length >= 6 && bytes[0] == 0x62 && bytes[3] & 7;
}

void operations_describe(csh handle, const cs_insn *decoded, struct instruction *instruction)
{
    const char *name = decoded->mnemonic, *operands = decoded->op_str;
    instruction->flow = cs_insn_group(handle, decoded, X86_GRP_CALL) ? FLOW_CALL
                        : decoded->id == X86_INS_JMP || decoded->id == X86_INS_UD2 ||
                                cs_insn_group(handle, decoded, X86_GRP_RET)
                            ? FLOW_JUMP
                        : cs_insn_group(handle, decoded, X86_GRP_JUMP) ? FLOW_BRANCH
                                                                       : FLOW_ONWARD;
    instruction->operation = operation_of(decoded);
    instruction->is_old_encoding = *name != 'v';
    instruction->is_masked = is_masked(decoded->bytes, decoded->size);
    if (instruction->operation == OPERATION_INTEGER_VECTOR || text_ends_with(name, "ps") ||
        text_ends_with(name, "pd"))
        instruction->vector_bits = strstr(operands, "zmm") ? 512 : strstr(operands, "ymm") ? 256 : 128;
    describe_registers(handle, decoded, instruction);
}

void operations_describe_unknown(const uint8_t *bytes, size_t length, struct instruction *instruction)
{
    instruction->has_wide_operand = true;
    instruction->is_masked = is_masked(bytes, length);
    if (length < 6 || bytes[0] != 0x62)
        return;
    unsigned map = bytes[1] & 7, prefix = bytes[2] & 3, opcode = bytes[4];
    bool is_fused = map == 2 && opcode >= 0x96 && opcode <= 0xbf && (opcode & 15) >= 6;
    if (map == 1 && (opcode == 0x51 || opcode == 0x5e))
        instruction->operation = OPERATION_DIVISION;
    else if (is_fused || (map == 1 && (opcode == 0x58 || opcode == 0x59 || opcode == 0x5c)))
        instruction->operation = OPERATION_ARITHMETIC;
    bool is_scalar = is_fused ? opcode & 1 && (opcode & 15) > 8 : prefix >= 2;
    instruction->vector_bits = is_scalar ? 0 : 128U << MIN(bytes[3] >> 5 & 3, 2);
}
