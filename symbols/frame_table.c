#include "symbols/frame_table.h"

#include "base/memory.h"

#include <dwarf.h>
#include <gelf.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* This is the linker's sorted table where there is one, and otherwise our own, from a scan of .eh_frame.
 * It is a single block, which the image frees. */
struct frame_table {
    uint64_t header, rows;
    size_t count;
    bool is_scanned;
    struct frame_record scanned[];
};

struct reader {
    struct image *image;
    uint64_t at;
    bool failed;
};

static uint64_t read_unsigned(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    reader->failed |= !image_read(reader->image, reader->at, &value, size);
    reader->at += size;
    return value;
}

/* Signed values are only ever skipped, so this serves for both kinds. */
static uint64_t read_leb128(struct reader *reader)
{
    uint64_t value = 0, byte = 0x80;
    for (int shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = read_unsigned(reader, 1);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

static uint64_t read_encoded(struct reader *reader, uint64_t encoding)
{
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? reader->at : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return base + read_unsigned(reader, 8);
    case DW_EH_PE_udata4:
        return base + read_unsigned(reader, 4);
    case DW_EH_PE_sdata4:
        return base + (uint64_t)(int32_t)read_unsigned(reader, 4);
    default:
        reader->failed = true;
        return 0;
    }
}

/* Returns how the FDEs of this CIE encode their addresses. */
static uint64_t read_address_encoding(struct image *image, uint64_t cie)
{
    struct reader reader = {image, cie + 8, false};
    uint64_t version = read_unsigned(&reader, 1);
    char augmentation[16] = "";
    for (size_t i = 0; i < sizeof augmentation - 1; i++) {
        augmentation[i] = (char)read_unsigned(&reader, 1);
        if (!augmentation[i])
            break;
    }
    if (augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    read_leb128(&reader); /* Skip the code alignment. */
    read_leb128(&reader); /* Skip the data alignment. */
    if (version == 1)     /* Skip the return address column. */
        reader.at++;
    else
        read_leb128(&reader);
    read_leb128(&reader); /* Skip the size of what follows. */
    for (const char *letter = augmentation + 1; *letter && !reader.failed; letter++) {
        if (*letter == 'R')
            return read_unsigned(&reader, 1);
        if (*letter == 'P')
            read_encoded(&reader, read_unsigned(&reader, 1));
        else if (*letter == 'L')
            reader.at++;
    }
    return reader.failed ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

static bool read_record(struct image *image, uint64_t address, struct frame_record *record)
{
    struct reader reader = {image, address + 4, false};
    uint64_t cie_distance = read_unsigned(&reader, 4);
    if (cie_distance == 0)
        return false;
    uint64_t encoding = read_address_encoding(image, address + 4 - cie_distance);
    uint64_t start = read_encoded(&reader, encoding), size = read_encoded(&reader, encoding & 0x0f);
    *record = (struct frame_record){{start, start + size}, address};
    return !reader.failed;
}

static struct address_range find_section(const struct image *image, const char *wanted)
{
    struct address_range range = {0};
    Elf *elf = elf_begin(image->fd, ELF_C_READ, NULL);
    size_t names;
    if (elf && elf_getshdrstrndx(elf, &names) == 0) {
        GElf_Shdr header;
        for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
            const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
            if (name && strcmp(name, wanted) == 0)
                range = (struct address_range){header.sh_addr, header.sh_addr + header.sh_size};
        }
    }
    elf_end(elf);
    return range;
}

static struct frame_table *scan_records(struct image *image, struct address_range section)
{
    AUTO_FREE struct frame_record *records = NULL;
    size_t count = 0;
    struct reader reader = {image, section.start, false};
    while (reader.at < section.end) {
        uint64_t address = reader.at, size = read_unsigned(&reader, 4);
        if (reader.failed || size == 0)
            break;
        struct frame_record record;
        if (read_record(image, address, &record) && image_is_code(image, record.function.start))
            *APPEND(records, count) = record;
        reader.at += size;
    }
    memory_sort(records, count, sizeof *records, range_compare);
    struct frame_table *table = memory_zeroed(sizeof *table + count * sizeof *records);
    *table = (struct frame_table){.count = count, .is_scanned = true};
    for (size_t i = 0; i < count; i++)
        table->scanned[i] = records[i];
    return table;
}

static struct frame_table *load_table(struct image *image)
{
    struct address_range section = {0};
    const Elf64_Phdr *segment = image_segment_of_type(image, PT_GNU_EH_FRAME);
    /* This has the version, then the encodings of .eh_frame's address, the count and the rows. */
    uint8_t header[4];
    if (segment && image_read(image, segment->p_vaddr, header, sizeof header) && header[0] == 1) {
        struct reader reader = {image, segment->p_vaddr + sizeof header, false};
        section = (struct address_range){read_encoded(&reader, header[1]), image->extent.end};
        uint64_t count = read_encoded(&reader, header[2]);
        if (!reader.failed && header[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
            struct frame_table *table = memory_zeroed(sizeof *table);
            *table = (struct frame_table){.header = segment->p_vaddr, .rows = reader.at, .count = count};
            return table;
        }
    }
    struct address_range named = find_section(image, ".eh_frame");
    return scan_records(image, named.end ? named : section);
}

static const struct frame_table *table_of(struct image *image)
{
    struct frame_table *table = atomic_load(&image->frames);
    if (table)
        return table;
    struct frame_table *fresh = load_table(image);
    if (atomic_compare_exchange_strong(&image->frames, &table, fresh))
        return fresh;
    free(fresh);
    return table;
}

/* Only the function's start and the record's address are filled in. */
static struct frame_record row_at(struct image *image, const struct frame_table *table, size_t index)
{
    if (table->is_scanned)
        return table->scanned[index];
    int32_t offsets[2] = {0};
    image_read(image, table->rows + index * sizeof offsets, offsets, sizeof offsets);
    return (struct frame_record){.function.start = table->header + (uint64_t)offsets[0],
                                 .address = table->header + (uint64_t)offsets[1]};
}

bool frame_table_find(struct image *image, uint64_t address, struct frame_record *record)
{
    const struct frame_table *table = table_of(image);
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (row_at(image, table, middle).function.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && read_record(image, row_at(image, table, low - 1).address, record) &&
           range_holds(record->function, address);
}
