/* This reads an image's dynamic symbols and relocations, which stripping leaves in place. */
#pragma once

#include "symbols/image.h"

/* Finds a function that the image defines and exports, whatever its version. */
bool image_find_export(struct image *image, const char *name, struct address_range *function);
bool image_exports(struct image *image, const char *name);
/* Finds an exported function or variable. */
bool image_find_symbol(struct image *image, const char *name, struct address_range *place);
/* This also holds for a function that the loader picks among several, as it does memcpy. */
bool image_defines(struct image *image, const char *name);

/* The second takes any name that goes on with a capital letter or an underscore after the prefix. */
bool image_imports(struct image *image, const char *name);
bool image_imports_like(struct image *image, const char *prefix);

struct dynamic_symbol {
    char name[256]; /* A longer name is cut. */
    struct address_range code;
    bool is_import, is_function; /* is_function is set only for a function that this image defines. */
    bool is_chooser;             /* Its code picks a version of the function for this processor. */
    bool is_unique;              /* The loader never unloads a file whose unique symbol is in use. */
};

size_t image_symbol_count(struct image *image);
bool image_symbol(struct image *image, size_t index, struct dynamic_symbol *symbol);

/* Finds the exported function that holds the address. It looks at every symbol. */
bool image_export_at(struct image *image, uint64_t address, struct dynamic_symbol *symbol);

/* Finds an exported function that starts at the address. Of several names it takes the shortest. */
bool image_export_starting_at(struct image *image, uint64_t address, struct dynamic_symbol *symbol);

/* Returns where the loader makes the pointer at `address` point, or 0 if that is outside this image. */
uint64_t image_pointer_at(struct image *image, uint64_t address);

/* Returns the pointer through which the image reaches a variable that it exports, or 0. */
uint64_t image_pointer_to(struct image *image, uint64_t variable);

/* Returns the pointer through which the image calls a function that it imports, or 0. */
uint64_t image_pointer_for_import(struct image *image, const char *name);

/* Finds the symbol whose address the loader puts into this pointer. */
bool image_symbol_behind(struct image *image, uint64_t pointer, struct dynamic_symbol *symbol);
