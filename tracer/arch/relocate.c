#include "tracer/arch/relocate.h"

#include <capstone.h>
#include <string.h>

struct decoder {
    csh handle;
    cs_insn *instruction;
    const uint8_t *code;
    size_t size;
    uint64_t address;
};

/* Opening Capstone takes as long as decoding a hundred instructions, so it stays open. */
static struct decoder decoder_for(const uint8_t *code, size_t size, remote_address address)
{
    static struct decoder opened;
    if (!opened.instruction && cs_open(CS_ARCH_X86, CS_MODE_64, &opened.handle) == CS_ERR_OK) {
        cs_option(opened.handle, CS_OPT_DETAIL, CS_OPT_ON);
        opened.instruction = cs_malloc(opened.handle);
    }
    return (struct decoder){opened.handle, opened.instruction, code, size, address};
}

static const cs_insn *decoder_next(struct decoder *decoder)
{
    bool decoded = decoder->instruction && cs_disasm_iter(decoder->handle, &decoder->code, &decoder->size,
                                                          &decoder->address, decoder->instruction);
    return decoded ? decoder->instruction : NULL;
}

/* A Python package has thousands of entries, and Capstone is slow. So this knows the usual instructions of a
 * prologue, which run the same anywhere. It steps past one and returns its size, or else returns 0. */
static uint8_t decoder_skip_plain(struct decoder *decoder, bool *deepens)
{
    const uint8_t *at = decoder->code;
    if (decoder->size < 7)
        return 0;
    bool is_wide = (at[0] & 0xf8) == 0x48;
    uint8_t push = at[0] == 0x53 || at[0] == 0x55 ? 1 : at[0] == 0x41 && (at[1] & 0xfc) == 0x54 ? 2 : 0;
    uint8_t sub = at[0] == 0x48 && at[2] == 0xec ? (at[1] == 0x83 ? 4 : at[1] == 0x81 ? 7 : 0) : 0;
    uint8_t move = is_wide && at[1] == 0x89 && at[2] >= 0xc0 ? 3 : 0;
    uint8_t load = is_wide && at[1] == 0x8b && at[2] >> 6 == 1 && (at[2] & 7) != 4 ? 4 : 0;
    uint8_t pxor = memcmp(at, "\x66\x0f\xef", 3) == 0 && at[3] >= 0xc0 ? 4 : 0;
    uint8_t size = push | sub | move | load | pxor;
    *deepens = push || sub;
    decoder->code += size, decoder->size -= size, decoder->address += size;
    return size;
}

static bool is_relative_branch(const struct decoder *decoder, remote_address *target)
{
    const cs_x86 *detail = &decoder->instruction->detail->x86;
    *target = (remote_address)detail->operands[0].imm;
    return cs_insn_group(decoder->handle, decoder->instruction, X86_GRP_BRANCH_RELATIVE);
}

struct writer {
    struct moved_code *moved;
    remote_address start;
    bool out_of_reach;
};

static uint8_t *emit(struct writer *writer, const void *bytes, size_t size)
{
    uint8_t *place = memcpy(writer->moved->bytes + writer->moved->size, bytes, size);
    writer->moved->size += (uint8_t)size;
    return place;
}

/* Fills in a displacement of the instruction just written. */
static void aim(struct writer *writer, uint8_t *displacement, remote_address target)
{
    int64_t distance = (int64_t)(target - writer->start - writer->moved->size);
    int32_t narrow = (int32_t)distance;
    writer->out_of_reach |= narrow != distance;
    memcpy(displacement, &narrow, sizeof narrow);
}

static void emit_jump(struct writer *writer, remote_address target)
{
    aim(writer, emit(writer, (uint8_t[ARCH_JUMP_SIZE]){0xe9}, ARCH_JUMP_SIZE) + 1, target);
}

static void mark_step(struct writer *writer, uint8_t pushed)
{
    struct moved_code *moved = writer->moved;
    moved->steps[moved->step_count++] = (struct moved_step){moved->taken, moved->size, pushed};
}

static const x86_op_mem *memory_operand(const cs_insn *instruction)
{
    const cs_x86 *detail = &instruction->detail->x86;
    for (int i = 0; i < detail->op_count; i++)
        if (detail->operands[i].type == X86_OP_MEM)
            return &detail->operands[i].mem;
    return NULL;
}

/* Copies an instruction, keeping a rip-relative operand on its target. */
static uint8_t *emit_copy(struct writer *writer, const cs_insn *instruction)
{
    uint8_t *copy = emit(writer, instruction->bytes, instruction->size);
    const x86_op_mem *operand = memory_operand(instruction);
    if (!operand || (operand->base != X86_REG_RIP && operand->base != X86_REG_EIP))
        return copy;
    size_t offset = instruction->detail->x86.encoding.modrm_offset + 1U;
    int32_t written;
    if (operand->base == X86_REG_EIP || offset + sizeof written > instruction->size)
        return NULL;
    memcpy(&written, copy + offset, sizeof written);
    aim(writer, copy + offset, instruction->address + instruction->size + (uint64_t)written);
    return written == operand->disp ? copy : NULL;
}

/* A call becomes a push of the original return address, and a jump. An exception that met our own address on
 * the stack would find no unwind table, and abort the host. */
static bool emit_call(struct writer *writer, const struct decoder *decoder)
{
    const cs_insn *instruction = decoder->instruction;
    const x86_op_mem *operand = memory_operand(instruction);
    bool from_stack = operand && operand->base == X86_REG_RSP;
    if (from_stack &&
        (operand->index != X86_REG_INVALID || operand->segment != X86_REG_INVALID || operand->disp < 0))
        return false;
    uint8_t *push = emit(writer, (uint8_t[6]){0xff, 0x35}, 6);
    mark_step(writer, sizeof(remote_address));

    remote_address target;
    if (is_relative_branch(decoder, &target)) {
        emit_jump(writer, target);
    } else if (from_stack) {
        /* This is jmp *N(%rsp), where N also skips what was just pushed. */
        emit(writer, (uint8_t[]){0xff, 0xa4, 0x24}, 3);
        emit(writer, &(int32_t){(int32_t)operand->disp + (int32_t)sizeof(remote_address)}, sizeof(int32_t));
    } else {
        uint8_t *copy = emit_copy(writer, instruction);
        if (!copy)
            return false;
        /* This turns the call into a jmp. */
        copy[instruction->detail->x86.encoding.modrm_offset] ^= (0x2 ^ 0x4) << 3;
    }
    remote_address return_address = instruction->address + instruction->size;
    push[2] = (uint8_t)(emit(writer, &return_address, sizeof return_address) - (push + 6));
    writer->moved->has_call = true;
    return true;
}

static bool emit_instruction(struct writer *writer, const struct decoder *decoder)
{
    const cs_insn *instruction = decoder->instruction;
    if (instruction->id == X86_INS_CALL)
        return emit_call(writer, decoder);
    if (cs_insn_group(decoder->handle, instruction, X86_GRP_INT) ||
        cs_insn_group(decoder->handle, instruction, X86_GRP_CALL) || instruction->id == X86_INS_XBEGIN)
        return false;
    remote_address target;
    if (!is_relative_branch(decoder, &target))
        return emit_copy(writer, instruction);
    if (instruction->id == X86_INS_JMP) {
        emit_jump(writer, target);
        return true;
    }
    const uint8_t *opcode = instruction->detail->x86.opcode;
    uint8_t condition = opcode[0] == 0x0f ? opcode[1] - 0x80 : opcode[0] - 0x70;
    if (condition > 0x0f) /* loop and jrcxz have no long form. */
        return false;
    aim(writer, emit(writer, (uint8_t[6]){0x0f, 0x80 | condition}, 6) + 2, target);
    return true;
}

static bool leaves(const cs_insn *instruction)
{
    unsigned id = instruction->id;
    return id == X86_INS_RET || id == X86_INS_JMP || id == X86_INS_CALL || id == X86_INS_UD2;
}

static bool is_padding_until(struct decoder *decoder, remote_address end)
{
    while (decoder->address < end) {
        if (decoder->size > 0 && *decoder->code == 0) { /* Zeros fill the gaps between sections. */
            decoder->code++, decoder->size--, decoder->address++;
            continue;
        }
        const cs_insn *instruction = decoder_next(decoder);
        if (!instruction || (instruction->id != X86_INS_NOP && instruction->id != X86_INS_INT3) ||
            arch_landing_pad_size(instruction->bytes, instruction->size))
            return false;
    }
    return true;
}

bool arch_move_code(const uint8_t *code, size_t size, remote_address from, size_t needed, remote_address to,
                    struct moved_code *moved, struct error *error)
{
    struct decoder decoder = decoder_for(code, size, from);
    *moved = (struct moved_code){0};
    struct writer writer = {.moved = moved, .start = to};

    bool left = false;
    while (moved->taken < needed && !left) {
        uint8_t plain = decoder_skip_plain(&decoder, &(bool){false});
        if (plain) {
            mark_step(&writer, 0);
            emit(&writer, code + moved->taken, plain);
            moved->taken += plain;
            continue;
        }
        const cs_insn *instruction = decoder_next(&decoder);
        if (!instruction)
            return fail(error, "its first instructions cannot be decoded");
        if (instruction->id == X86_INS_INT3)
            return fail(error, "it already holds someone else's breakpoint");
        mark_step(&writer, 0);
        if (!emit_instruction(&writer, &decoder))
            return fail(error, "`%s %s` at its start cannot be moved", instruction->mnemonic,
                        instruction->op_str);
        moved->taken += (uint8_t)instruction->size;
        left = leaves(instruction);
    }
    if (moved->has_call && moved->taken < needed)
        return fail(error, "a call returns into its first %zu bytes", needed);
    if (!is_padding_until(&decoder, from + needed))
        return fail(error, "other code follows %u byte%s after its start, and a jump needs %zu", moved->taken,
                    moved->taken == 1 ? "" : "s", needed);
    if (!left) {
        mark_step(&writer, 0);
        emit_jump(&writer, from + moved->taken);
    }
    return !writer.out_of_reach || fail(error, "it refers to an address out of the probe's reach");
}

bool arch_jumps_into(const uint8_t *code, size_t size, remote_address address, remote_address low,
                     remote_address high)
{
    struct decoder decoder = decoder_for(code, size, address);
    if (!arch_may_jump_into(code, size, address, (struct address_range){low, high}))
        return false;
    while (decoder.size > 0) {
        const cs_insn *instruction = decoder_next(&decoder);
        remote_address target;
        if (!instruction)
            decoder.code++, decoder.size--, decoder.address++;
        else if (instruction->id != X86_INS_CALL && is_relative_branch(&decoder, &target) && target >= low &&
                 target < high)
            return true;
    }
    return false;
}

static bool deepens_frame(const cs_insn *instruction)
{
    const cs_x86_op *first = instruction->detail->x86.operands;
    if (first->type != X86_OP_REG)
        return false;
    bool is_preserved = first->reg == X86_REG_RBX || first->reg == X86_REG_RBP ||
                        (first->reg >= X86_REG_R12 && first->reg <= X86_REG_R15);
    return instruction->id == X86_INS_PUSH ? is_preserved
                                           : instruction->id == X86_INS_SUB && first->reg == X86_REG_RSP;
}

bool arch_starts_with_long_prologue(const uint8_t *code, size_t size)
{
    struct decoder decoder = decoder_for(code, size, 0);
    remote_address target;
    for (bool deepens;;) {
        while (decoder_skip_plain(&decoder, &deepens))
            if (deepens && decoder.address >= ARCH_JUMP_SIZE)
                return true;
        const cs_insn *instruction = decoder_next(&decoder);
        if (!instruction)
            return false;
        if (decoder.address >= ARCH_JUMP_SIZE && (!instruction->address || deepens_frame(instruction)))
            return true;
        if (leaves(instruction) || is_relative_branch(&decoder, &target))
            return false;
    }
}
