/* This lists the symbols that a file defines, including hidden ones unless the file is stripped. */
#pragma once

#include "symbols/image.h"

struct file_symbol {
    const char *name; /* The name lives until the visitor returns. */
    struct address_range code;
    int type;
};

/* An exported symbol may come twice. */
void file_symbols_visit(struct image *image, void (*visit)(const struct file_symbol *symbol, void *context),
                        void *context);
