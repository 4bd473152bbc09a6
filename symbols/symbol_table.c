#include "symbols/symbol_table.h"

#include "base/memory.h"
#include "symbols/frame_table.h"

#include <stdlib.h>
#include <string.h>

/* Of several names for one address, the public and plain one comes first: `malloc`, not `__libc_malloc`. */
static int compare_symbols(const void *a, const void *b)
{
    const struct symbol *left = a, *right = b;
    int order = COMPARE(left->code.start, right->code.start);
    order = order ?: COMPARE(left->binding == STB_LOCAL, right->binding == STB_LOCAL);
    order = order ?: COMPARE(strspn(left->name, "_"), strspn(right->name, "_"));
    order = order ?: COMPARE(left->binding == STB_WEAK, right->binding == STB_WEAK);
    order = order ?: COMPARE(strlen(left->name), strlen(right->name));
    return order ?: strcmp(left->name, right->name);
}

/* Assembly often leaves sizes out; an unwind record that starts at the symbol supplies one. */
static uint64_t end_of(struct image *image, uint64_t start, uint64_t size)
{
    struct frame_record record;
    if (!size && frame_table_find(image, start, &record) && record.function.start == start)
        return record.function.end;
    return start + size;
}

void symbol_table_init(struct symbol_table *table, Dwfl_Module *module, struct image *image)
{
    *table = (struct symbol_table){0};
    int count = dwfl_module_getsymtab(module);
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        GElf_Word section;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &start, &section, NULL, NULL);
        if (!name || !*name || symbol.st_shndx == SHN_UNDEF || !image_is_code(image, start))
            continue;
        int type = GELF_ST_TYPE(symbol.st_info);
        uint64_t end = end_of(image, start, symbol.st_size);
        if ((type == STT_FUNC || type == STT_NOTYPE) && end > start)
            *APPEND(table->symbols, table->count) =
                (struct symbol){{start, end}, name, GELF_ST_BIND(symbol.st_info)};
    }
    memory_sort(table->symbols, table->count, sizeof *table->symbols, compare_symbols);

    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++)
        if (!kept || table->symbols[kept - 1].code.start != table->symbols[i].code.start)
            table->symbols[kept++] = table->symbols[i];
    table->count = kept;
}

void symbol_table_done(struct symbol_table *table)
{
    free(table->symbols);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    return range_search(table->symbols, table->count, sizeof *table->symbols, address);
}
