/* This holds the functions that a module's .symtab or .dynsym names, sorted for look-up by address. */
#pragma once

#include "symbols/image.h"

#include <elfutils/libdwfl.h>

struct symbol {
    struct address_range code;
    const char *name; /* The name lives as long as the Dwfl module. */
    int binding;
};

struct symbol_table {
    struct symbol *symbols;
    size_t count;
};

void symbol_table_init(struct symbol_table *table, Dwfl_Module *module, struct image *image);
void symbol_table_done(struct symbol_table *table);

/* Returns the symbol whose size covers the address, and never one that is merely the nearest. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
