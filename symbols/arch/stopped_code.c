#include "symbols/arch/stopped_code.h"

#include "symbols/arch/machine_code.h"

#include <capstone.h>
#include <strings.h>

enum {
    SHORTEST_CALL = 2,
    LONGEST_CALL = 7, /* Prefixes do not count, since what follows them is a call too. */
    LONGEST_INSTRUCTION = 15
};

static bool find_register(const struct named_registers *registers, const char *name, uint64_t *value)
{
    for (size_t i = 0; name && i < registers->count; i++) {
        if (strcasecmp(registers->items[i].name, name) == 0) {
            *value = registers->items[i].value;
            return true;
        }
    }
    return false;
}

bool stopped_code_pc(const struct named_registers *registers, uint64_t *pc)
{
    return find_register(registers, "rip", pc);
}

/* Returns how many bytes there were, since an instruction may lie at the very end of its file. */
static size_t read_instruction(struct image *image, uint64_t address, uint8_t bytes[LONGEST_INSTRUCTION])
{
    size_t size = image_is_code(image, address) ? LONGEST_INSTRUCTION : 0;
    while (size && !image_read(image, address, bytes, size))
        size--;
    return size;
}

static bool decode(struct image *image, uint64_t address, struct instruction *instruction)
{
    uint8_t bytes[LONGEST_INSTRUCTION];
    size_t size = read_instruction(image, address, bytes);
    if (!size)
        return false;
    struct disassembler *disassembler =
        disassembler_new(bytes, (struct address_range){address, address + size});
    bool decoded = disassembler_next(disassembler, instruction);
    disassembler_free(disassembler);
    return decoded;
}

bool stopped_code_follows_call(struct image *image, uint64_t address)
{
    struct instruction call;
    for (uint64_t size = SHORTEST_CALL; size <= LONGEST_CALL; size++)
        if (decode(image, address - size, &call) && call.flow == FLOW_CALL && call.range.end == address)
            return true;
    return false;
}

bool stopped_code_divides_integers(struct image *image, uint64_t address)
{
    struct instruction instruction;
    return decode(image, address, &instruction) && instruction.operation == OPERATION_INTEGER_DIVISION;
}

static bool find_memory_used(csh handle, const cs_insn *instruction, const struct named_registers *registers,
                             uint64_t *used)
{
    /* These also use the stack, which may be what failed. */
    if (instruction->id == X86_INS_CALL || instruction->id == X86_INS_PUSH || instruction->id == X86_INS_POP)
        return false;
    const cs_x86 *detail = &instruction->detail->x86;
    const x86_op_mem *place = NULL;
    for (size_t i = 0; i < detail->op_count; i++) {
        if (detail->operands[i].type != X86_OP_MEM)
            continue;
        if (place)
            return false;
        place = &detail->operands[i].mem;
    }
    uint64_t base = 0, index = 0;
    if (!place || place->segment == X86_REG_FS || place->segment == X86_REG_GS ||
        (place->base && !find_register(registers, cs_reg_name(handle, place->base), &base)) ||
        (place->index && !find_register(registers, cs_reg_name(handle, place->index), &index)))
        return false;
    if (place->base == X86_REG_RIP)
        base += instruction->size;
    *used = base + index * (uint64_t)place->scale + (uint64_t)place->disp;
    return true;
}

/* A signal that a thread sends to itself arrives here, through no fault of the instruction. */
static bool follows_system_call(struct image *image, uint64_t address)
{
    uint8_t code[2];
    return image_read(image, address - sizeof code, code, sizeof code) && code[0] == 0x0f && code[1] == 0x05;
}

bool stopped_code_memory_used(struct image *image, uint64_t address, const struct named_registers *registers,
                              uint64_t *used)
{
    uint8_t bytes[LONGEST_INSTRUCTION];
    size_t size = read_instruction(image, address, bytes);
    csh handle;
    if (!size || follows_system_call(image, address) ||
        cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK)
        return false;
    cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *instruction;
    size_t count = cs_disasm(handle, bytes, size, address, 1, &instruction);
    bool found = count && find_memory_used(handle, instruction, registers, used);
    if (count)
        cs_free(instruction, count);
    cs_close(&handle);
    return found;
}
