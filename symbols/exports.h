/* An image's dynamic symbols and relocations, which stripping leaves in place. */
#pragma once

#include "symbols/image.h"

/* Finds a function that the image defines and exports, whatever its version. */
bool image_find_export(struct image *image, const char *name, struct address_range *function);
bool image_exports(struct image *image, const char *name);

struct dynamic_symbol {
    char name[256]; /* cut if it is longer */
    struct address_range code;
    bool is_import, is_function; /* the second: one that this image defines */
};

size_t image_symbol_count(struct image *image);
bool image_symbol(struct image *image, size_t index, struct dynamic_symbol *symbol);

/* The exported function that holds the address. It looks at every symbol. */
bool image_export_at(struct image *image, uint64_t address, struct dynamic_symbol *symbol);

/* What the loader makes the pointer at `address` point to, if that is in this image; or 0. */
uint64_t image_pointer_at(struct image *image, uint64_t address);

/* The symbol that the loader puts into the pointer at this address. */
bool image_symbol_behind(struct image *image, uint64_t pointer, struct dynamic_symbol *symbol);
