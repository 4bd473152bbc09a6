#include "inject/heap/frame_rules.h"

#include "inject/arch/hooked_call.h"
#include "inject/calls/readable.h"

#include <dwarf.h>

enum {
    PAGE = 4096,
    LONGEST_RECORD = 1 << 20,
    MOST_REMEMBERED = 8,
    BY_EXPRESSION = 0xff, /* This is no register's number. */
    /* Every linker starts the index with these four bytes: its version, and three encodings. */
    INDEX_HEADER = 1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 | DW_EH_PE_udata4 << 16 |
                   (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24,
};

/* Once a reader has failed, it gives only zeros. */
struct reader {
    uint64_t at, end, readable_page;
    bool has_failed;
};

static uint8_t read_byte(struct reader *reader)
{
    uint64_t page = reader->at & -(uint64_t)PAGE;
    reader->has_failed = reader->has_failed || reader->at >= reader->end ||
                         ((!page || page != reader->readable_page) && !readable_word(page));
    reader->readable_page = page;
    return reader->has_failed ? 0 : *(const uint8_t *)reader->at++;
}

static uint64_t read_fixed(struct reader *reader, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)read_byte(reader) << 8 * i;
    return value;
}

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    uint8_t byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7)
        value |= (uint64_t)((byte = read_byte(reader)) & 0x7f) << shift;
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t read_encoded(struct reader *reader, uint8_t encoding)
{
    uint8_t form = encoding & 7;
    reader->has_failed |= form > DW_EH_PE_udata8;
    return form == DW_EH_PE_uleb128 ? read_leb128(reader, false)
                                    : read_fixed(reader, form == DW_EH_PE_udata2   ? 2
                                                         : form == DW_EH_PE_udata4 ? 4
                                                                                   : 8);
}

static void skip_block(struct reader *reader)
{
    uint64_t size = read_leb128(reader, false);
    reader->has_failed |= size > reader->end - reader->at;
    reader->at += size;
}

static struct reader open_record(uint64_t address)
{
    struct reader reader = {.at = address, .end = address + sizeof(uint32_t)};
    uint64_t length = read_fixed(&reader, sizeof(uint32_t));
    reader.end += length;
    reader.has_failed |= length > LONGEST_RECORD;
    return reader;
}

/* Returns the address of the last record that starts at or before `pc`, or 0. */
static uint64_t search_index(uint64_t index, uint64_t pc, uint64_t *function)
{
    struct reader reader = {.at = index, .end = UINT64_MAX};
    if (read_fixed(&reader, 4) != INDEX_HEADER)
        return 0;
    uint64_t record = 0, high = read_fixed(&reader, 8) >> 32, rows = reader.at;
    for (uint64_t low = 0; low < high && !reader.has_failed;) {
        uint64_t middle = (low + high) / 2;
        reader.at = rows + 8 * middle;
        uint64_t row = read_fixed(&reader, 8), start = index + (uint64_t)(int32_t)row;
        if (start > pc) {
            high = middle;
        } else {
            low = middle + 1;
            *function = start;
            record = index + (uint64_t)(int32_t)(row >> 32);
        }
    }
    return reader.has_failed ? 0 : record;
}

/* This is the state of the program that a CIE begins and an FDE continues. */
struct machine {
    uint64_t code_factor, data_factor, location;
    uint8_t address_encoding;
    bool has_augmentation;
    struct frame_rule rule, initial, remembered[MOST_REMEMBERED];
    unsigned remembered_count;
};

/* Leaves the reader at the CIE's instructions. */
static void read_cie(struct reader *reader, struct machine *machine)
{
    reader->has_failed |= read_fixed(reader, 4) != 0;
    uint8_t version = read_byte(reader);
    struct reader letters = *reader;
    while (read_byte(reader)) {
    }
    machine->code_factor = read_leb128(reader, false);
    machine->data_factor = read_leb128(reader, true);
    reader->has_failed |=
        (version == 1 ? read_byte(reader) : read_leb128(reader, false)) != ARCH_DWARF_RETURN;
    machine->has_augmentation = read_byte(&letters) == 'z';
    if (!machine->has_augmentation)
        return;
    struct reader data = *reader;
    read_leb128(&data, false);
    for (uint8_t letter; (letter = read_byte(&letters));) {
        uint8_t encoding = letter == 'R' || letter == 'L' || letter == 'P' ? read_byte(&data) : 0;
        if (letter == 'R')
            machine->address_encoding = encoding;
        else if (letter == 'P')
            read_encoded(&data, encoding);
    }
    skip_block(reader);
}

static int64_t *offset_of(struct frame_rule *rule, uint64_t number, int64_t *other)
{
    return number == ARCH_DWARF_FRAME_POINTER ? &rule->frame_pointer_offset
           : number == ARCH_DWARF_RETURN      ? &rule->return_offset
                                              : other;
}

/* Runs an instruction that says where a register is saved. Returns false if it is of another kind. */
static bool set_register(struct reader *reader, struct machine *machine, uint8_t operation, uint64_t number)
{
    int64_t unused = 0, *offset = offset_of(&machine->rule, number, &unused);
    switch (operation) {
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        *offset =
            (int64_t)(read_leb128(reader, operation == DW_CFA_offset_extended_sf) * machine->data_factor);
        *offset = *offset < 0 ? *offset : LOST;
        return true;
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
        *offset = *offset_of(&machine->initial, number, &unused);
        return true;
    case DW_CFA_same_value:
        *offset = UNCHANGED;
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        read_leb128(reader, false);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        skip_block(reader);
        break;
    case DW_CFA_undefined:
        break;
    default:
        return false;
    }
    *offset = LOST;
    return true;
}

/* Returns false for an instruction that is unknown or makes no sense here. */
static bool run_instruction(struct reader *reader, struct machine *machine)
{
    struct frame_rule *rule = &machine->rule;
    uint8_t byte = read_byte(reader), operation = byte & 0xc0 ?: byte, operand = byte & 0x3f;
    switch (operation) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc:
        machine->location += operand * machine->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            read_fixed(reader, 1U << (operation - DW_CFA_advance_loc1)) * machine->code_factor;
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        rule->cfa_register = read_leb128(reader, false);
        /* fall through */
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf: {
        bool is_factored = operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_offset_sf;
        rule->cfa_offset =
            (int64_t)(read_leb128(reader, is_factored) * (is_factored ? machine->data_factor : 1));
        return true;
    }
    case DW_CFA_def_cfa_register:
        rule->cfa_register = read_leb128(reader, false);
        return true;
    case DW_CFA_def_cfa_expression:
        rule->cfa_register = BY_EXPRESSION;
        skip_block(reader);
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MOST_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *rule;
        return true;
    case DW_CFA_restore_state:
        if (!machine->remembered_count)
            return false;
        *rule = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        read_leb128(reader, false);
        return true;
    default:
        return set_register(reader, machine, operation, byte & 0xc0 ? operand : read_leb128(reader, false));
    }
}

static bool run(struct reader *reader, struct machine *machine, uint64_t pc)
{
    while (!reader->has_failed && reader->at < reader->end && machine->location <= pc)
        if (!run_instruction(reader, machine))
            return false;
    return !reader->has_failed;
}

bool frame_rule_at(uint64_t index, uint64_t pc, struct frame_rule *rule)
{
    struct machine machine = {.rule.cfa_register = BY_EXPRESSION};
    struct reader fde = open_record(search_index(index, pc, &machine.location));
    uint64_t cie_pointer = fde.at;
    struct reader cie = open_record(cie_pointer - read_fixed(&fde, 4));
    read_cie(&cie, &machine);
    read_encoded(&fde, machine.address_encoding);
    if (pc - machine.location >= read_encoded(&fde, machine.address_encoding) || !run(&cie, &machine, pc))
        return false;
    machine.initial = machine.rule;
    if (machine.has_augmentation)
        skip_block(&fde);
    bool is_known = run(&fde, &machine, pc);
    *rule = machine.rule;
    return is_known;
}
