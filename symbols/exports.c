#include "symbols/exports.h"

#include "base/memory.h"

#include <libelf.h>
#include <string.h>

/* A damaged table may loop or run on; no real one comes near these. */
enum {
    LONGEST_HASH_CHAIN = 100000,
    MOST_SYMBOLS = 1 << 21
};

static bool read_symbol(struct image *image, uint64_t index, Elf64_Sym *symbol)
{
    return image_read(image, image->dynamic_symbols + index * sizeof *symbol, symbol, sizeof *symbol);
}

static bool defines(struct image *image, uint32_t index, const char *name, Elf64_Sym *symbol)
{
    char found[256];
    size_t size = strlen(name) + 1;
    if (size > sizeof found || !read_symbol(image, index, symbol) || symbol->st_shndx == SHN_UNDEF)
        return false;
    return image_read(image, image->dynamic_strings + symbol->st_name, found, size) &&
           memcmp(found, name, size) == 0;
}

static uint32_t word_at(struct image *image, uint64_t table, uint64_t index)
{
    uint32_t word;
    return image_read(image, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static bool find_by_gnu_hash(struct image *image, const char *name, Elf64_Sym *symbol)
{
    uint64_t table = image->gnu_hash;
    uint32_t bucket_count = word_at(image, table, 0), first_hashed = word_at(image, table, 1);
    uint64_t buckets = 4 + 2 * (uint64_t)word_at(image, table, 2);
    uint32_t hash = (uint32_t)elf_gnu_hash(name);
    uint32_t index = bucket_count ? word_at(image, table, buckets + hash % bucket_count) : 0;
    for (int steps = 0; index && index >= first_hashed && steps < LONGEST_HASH_CHAIN; steps++, index++) {
        uint32_t link = word_at(image, table, buckets + bucket_count + index - first_hashed);
        if ((link | 1) == (hash | 1) && defines(image, index, name, symbol))
            return true;
        if (link & 1)
            break;
    }
    return false;
}

static bool find_by_sysv_hash(struct image *image, const char *name, Elf64_Sym *symbol)
{
    uint64_t table = image->sysv_hash, bucket_count = word_at(image, table, 0);
    uint32_t index = bucket_count ? word_at(image, table, 2 + elf_hash(name) % bucket_count) : 0;
    for (int steps = 0; index && steps < LONGEST_HASH_CHAIN; steps++) {
        if (defines(image, index, name, symbol))
            return true;
        index = word_at(image, table, 2 + bucket_count + index);
    }
    return false;
}

static bool find_definition(struct image *image, const char *name, Elf64_Sym *symbol)
{
    if (image->gnu_hash)
        return find_by_gnu_hash(image, name, symbol);
    return image->sysv_hash && find_by_sysv_hash(image, name, symbol);
}

bool image_defines(struct image *image, const char *name)
{
    return find_definition(image, name, &(Elf64_Sym){0});
}

bool image_find_symbol(struct image *image, const char *name, struct address_range *place)
{
    Elf64_Sym symbol;
    if (!find_definition(image, name, &symbol) || ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
        return false;
    *place = (struct address_range){symbol.st_value, symbol.st_value + symbol.st_size};
    return true;
}

bool image_find_export(struct image *image, const char *name, struct address_range *function)
{
    struct address_range place;
    if (!image_find_symbol(image, name, &place) || !image_is_code(image, place.start))
        return false;
    *function = place;
    return true;
}

bool image_exports(struct image *image, const char *name)
{
    struct address_range code;
    return image_find_export(image, name, &code);
}

/* A GNU hash table does not give the count, but the last symbol ends the chain that starts last. */
size_t image_symbol_count(struct image *image)
{
    uint64_t table = image->gnu_hash;
    if (!table)
        return image->sysv_hash ? MIN(word_at(image, image->sysv_hash, 1), MOST_SYMBOLS) : 0;
    uint32_t bucket_count = word_at(image, table, 0), first_hashed = word_at(image, table, 1), last = 0;
    uint64_t buckets = 4 + 2 * (uint64_t)word_at(image, table, 2);
    for (uint32_t i = 0; i < MIN(bucket_count, MOST_SYMBOLS); i++)
        last = MAX(last, word_at(image, table, buckets + i));
    if (last < first_hashed)
        return MIN(first_hashed, MOST_SYMBOLS);
    while (last < MOST_SYMBOLS && !(word_at(image, table, buckets + bucket_count + last - first_hashed) & 1))
        last++;
    return MIN(last + (size_t)1, MOST_SYMBOLS);
}

bool image_symbol(struct image *image, size_t index, struct dynamic_symbol *symbol)
{
    Elf64_Sym raw;
    if (!read_symbol(image, index, &raw))
        return false;
    symbol->code = (struct address_range){raw.st_value, raw.st_value + raw.st_size};
    symbol->is_import = raw.st_shndx == SHN_UNDEF;
    symbol->is_function =
        !symbol->is_import && ELF64_ST_TYPE(raw.st_info) == STT_FUNC && image_is_code(image, raw.st_value);
    symbol->is_chooser = !symbol->is_import && ELF64_ST_TYPE(raw.st_info) == STT_GNU_IFUNC;
    symbol->is_unique = !symbol->is_import && ELF64_ST_BIND(raw.st_info) == STB_GNU_UNIQUE;
    return image_read_name(image, raw.st_name, symbol->name, sizeof symbol->name);
}

bool image_export_at(struct image *image, uint64_t address, struct dynamic_symbol *symbol)
{
    Elf64_Sym raw;
    for (size_t i = image_symbol_count(image); i-- > 0;)
        if (read_symbol(image, i, &raw) && address - raw.st_value < raw.st_size &&
            image_symbol(image, i, symbol) && symbol->is_function)
            return true;
    return false;
}

bool image_export_starting_at(struct image *image, uint64_t address, struct dynamic_symbol *symbol)
{
    Elf64_Sym raw;
    struct dynamic_symbol other;
    bool found = false;
    for (size_t i = image_symbol_count(image); i-- > 0;) {
        if (read_symbol(image, i, &raw) && raw.st_value == address && image_symbol(image, i, &other) &&
            other.is_function && (!found || strlen(other.name) < strlen(symbol->name))) {
            *symbol = other;
            found = true;
        }
    }
    return found;
}

/* Returns the index of the first import that starts with `size` bytes of the name, or 0. A GNU hash table
 * leaves the imports out, and they come before all that it has. */
static size_t find_import(struct image *image, const char *name, size_t size)
{
    size_t count =
        image->gnu_hash ? MIN(word_at(image, image->gnu_hash, 1), MOST_SYMBOLS) : image_symbol_count(image);
    Elf64_Sym symbol;
    char found[256];
    for (size_t i = 1; size < sizeof found && i < count && read_symbol(image, i, &symbol); i++)
        if (symbol.st_shndx == SHN_UNDEF &&
            image_read(image, image->dynamic_strings + symbol.st_name, found, size + 1) &&
            memcmp(found, name, size) == 0 &&
            (!name[size - 1] || found[size] == '_' || (found[size] >= 'A' && found[size] <= 'Z')))
            return i;
    return 0;
}

bool image_imports(struct image *image, const char *name)
{
    return find_import(image, name, strlen(name) + 1);
}

bool image_imports_like(struct image *image, const char *prefix)
{
    return find_import(image, prefix, strlen(prefix));
}

uint64_t image_pointer_for_import(struct image *image, const char *name)
{
    size_t index = find_import(image, name, strlen(name) + 1);
    Elf64_Rela relocation;
    for (size_t i = COUNT_OF(image->relocations); index && i-- > 0;) {
        struct relocation_table table = image->relocations[i];
        for (uint64_t end = table.size;
             end >= sizeof relocation &&
             image_read(image, table.address + end - sizeof relocation, &relocation, sizeof relocation) &&
             ELF64_R_TYPE(relocation.r_info) != R_X86_64_RELATIVE;
             end -= sizeof relocation)
            if (ELF64_R_SYM(relocation.r_info) == index && ELF64_R_TYPE(relocation.r_info) != R_X86_64_64)
                return relocation.r_offset;
    }
    return 0;
}

static bool find_relocation(struct image *image, struct relocation_table table, uint64_t address,
                            Elf64_Rela *relocation)
{
    for (uint64_t at = 0;
         at < table.size && image_read(image, table.address + at, relocation, sizeof *relocation);
         at += sizeof *relocation)
        if (relocation->r_offset == address)
            return true;
    return false;
}

uint64_t image_pointer_at(struct image *image, uint64_t address)
{
    Elf64_Rela relocation;
    Elf64_Sym symbol;
    uint64_t in_place; /* Packed relocations keep the target in the pointer itself. */
    if (!find_relocation(image, image->relocations[0], address, &relocation))
        return image_read(image, address, &in_place, sizeof in_place) ? in_place : 0;
    if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE)
        return (uint64_t)relocation.r_addend;
    bool is_here =
        read_symbol(image, ELF64_R_SYM(relocation.r_info), &symbol) && symbol.st_shndx != SHN_UNDEF;
    return is_here ? symbol.st_value + (uint64_t)relocation.r_addend : 0;
}

uint64_t image_pointer_to(struct image *image, uint64_t variable)
{
    struct relocation_table table = image->relocations[0];
    Elf64_Rela relocation;
    Elf64_Sym symbol;
    /* The linker puts these after the relative ones, which are many. */
    for (uint64_t end = table.size;
         end >= sizeof relocation &&
         image_read(image, table.address + end - sizeof relocation, &relocation, sizeof relocation) &&
         ELF64_R_TYPE(relocation.r_info) != R_X86_64_RELATIVE;
         end -= sizeof relocation)
        if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_GLOB_DAT &&
            read_symbol(image, ELF64_R_SYM(relocation.r_info), &symbol) && symbol.st_value == variable)
            return relocation.r_offset;
    return 0;
}

bool image_symbol_behind(struct image *image, uint64_t pointer, struct dynamic_symbol *symbol)
{
    /* The linker sorts the table of calls by their pointers, so one guess nearly always hits. */
    struct relocation_table calls = image->relocations[1];
    Elf64_Rela relocation;
    uint64_t skipped = calls.size && image_read(image, calls.address, &relocation, sizeof relocation)
                           ? (pointer - relocation.r_offset) / sizeof pointer * sizeof relocation
                           : 0;
    struct relocation_table guess = {calls.address + skipped, skipped < calls.size ? sizeof relocation : 0};
    return (find_relocation(image, guess, pointer, &relocation) ||
            find_relocation(image, calls, pointer, &relocation) ||
            find_relocation(image, image->relocations[0], pointer, &relocation)) &&
           image_symbol(image, ELF64_R_SYM(relocation.r_info), symbol) && *symbol->name;
}
