#include "symbols/initial_data.h"

#include "base/file.h"
#include "base/memory.h"

#include <stdlib.h>

enum {
    WORD = sizeof(uint64_t),
    LARGEST_READ = 128 << 20 /* The host waits meanwhile, and a damaged file may claim any size. */
};

static bool is_data(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_W;
}

static void read_segments(struct initial_data *data, const struct image *image)
{
    const Elf64_Phdr *segments = image->segments, *end = segments + image->segment_count;
    /* patchelf adds a segment far above the others, which has no tables. */
    for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
        data->start = data->start || !is_data(segment) ? data->start : segment->p_vaddr & -(uint64_t)WORD;
        uint64_t offset = segment->p_vaddr - data->start;
        if (is_data(segment) && offset < LARGEST_READ)
            data->count = MAX(data->count, (offset + MIN(segment->p_filesz, LARGEST_READ - offset)) / WORD);
    }
    data->words = memory_zeroed(data->count * WORD);
    for (const Elf64_Phdr *segment = segments; segment < end; segment++) {
        uint64_t offset = segment->p_vaddr - data->start;
        if (is_data(segment) && offset < data->count * WORD)
            file_read_at(image->fd, (char *)data->words + offset,
                         MIN(segment->p_filesz, data->count * WORD - offset), segment->p_offset);
    }
}

static void set_pointer(struct initial_data *data, uint64_t address, uint64_t target)
{
    if (address % WORD == 0 && (address - data->start) / WORD < data->count)
        data->words[(address - data->start) / WORD] = target | IS_POINTER;
}

/* The caller frees the table. */
static void *read_table(const struct image *image, struct relocation_table table, size_t *size)
{
    *size = MIN(table.size, LARGEST_READ);
    void *bytes = memory_resize(NULL, *size);
    *size = image_peek(image, table.address, bytes, *size) ? *size : 0;
    return bytes;
}

static void apply_relocations(struct initial_data *data, struct image *image)
{
    size_t size;
    AUTO_FREE Elf64_Rela *table = read_table(image, image->relocations[0], &size);
    for (const Elf64_Rela *row = table; row < table + size / sizeof *row; row++) {
        Elf64_Sym symbol = {0};
        if (ELF64_R_SYM(row->r_info))
            image_read(image, image->dynamic_symbols + ELF64_R_SYM(row->r_info) * sizeof symbol, &symbol,
                       sizeof symbol);
        bool is_here = !ELF64_R_SYM(row->r_info) || symbol.st_shndx != SHN_UNDEF;
        set_pointer(data, row->r_offset, is_here ? symbol.st_value + (uint64_t)row->r_addend : 0);
    }
}

/* An even word is the address of a pointer. An odd one has a bit for each of the 63 words that follow. */
static void apply_packed_relocations(struct initial_data *data, const struct image *image)
{
    size_t size;
    AUTO_FREE uint64_t *table = read_table(image, image->packed_relocations, &size);
    uint64_t next = 0;
    for (const uint64_t *row = table; row < table + size / sizeof *row; row++) {
        uint64_t address = *row & 1 ? next : *row;
        next = address + (*row & 1 ? 63 * WORD : WORD);
        for (uint64_t bits = *row & 1 ? *row >> 1 : 1; bits; bits >>= 1, address += WORD)
            if (bits & 1)
                set_pointer(data, address, initial_word(data, address));
    }
}

void initial_data_init(struct initial_data *data, struct image *image)
{
    *data = (struct initial_data){0};
    read_segments(data, image);
    /* A program that is linked to run at one address has no relocations for its own pointers. */
    for (uint64_t *word = data->words; word < data->words + data->count; word++)
        *word = image->extent.start && range_holds(image->extent, *word) ? *word | IS_POINTER
                                                                         : *word & ~IS_POINTER;
    apply_relocations(data, image);
    apply_packed_relocations(data, image);
}

void initial_data_done(struct initial_data *data)
{
    free(data->words);
}
