/* This turns a module's addresses into functions and lines, from whatever the file and its debug file
 * offer. */
#pragma once

#include "symbols/arch/machine_code.h"
#include "symbols/image.h"
#include "symbols/source_frame.h"

struct symbolizer;

/* Takes over `fd`. `path` leads the search for a separate debug file. This never fails: if the file cannot be
 * read, addresses stand in for names. Names are kept in `strings`. */
struct symbolizer *symbolizer_open(int fd, const char *root, const char *path, struct string_pool *strings);
void symbolizer_close(struct symbolizer *symbolizer);

/* Returns NULL if the file could not be read. */
struct image *symbolizer_image(const struct symbolizer *symbolizer);

/* Fills at least one and at most MOST_SOURCE_FRAMES `frames`, the innermost first, and returns their
 * number. */
size_t symbolizer_resolve(struct symbolizer *symbolizer, uint64_t address, struct source_frame *frames);

/* Returns the main source file of each compilation unit in turn, and then NULL. This also opens the debug
 * file, which a rebuild could otherwise replace before its first use. */
const char *symbolizer_unit_source(struct symbolizer *symbolizer, size_t index);

/* Reads the function around the address, or the stretch from there on if its start is not known. */
bool symbolizer_read_code(struct symbolizer *symbolizer, uint64_t address, struct machine_code *code);

/* Lists the files that the module was compiled from. Returns NULL if its symbols do not tell, or they are
 * many. */
const char *symbolizer_source_names(struct symbolizer *symbolizer);

/* Names the function of `callee` that the call ending at `return_address` asks for, or returns NULL. The
 * stack may show another, since qsort jumps to qsort_r, and memcpy is one of many. */
const char *symbolizer_name_called(struct symbolizer *caller, uint64_t return_address,
                                   struct symbolizer *callee);

/* Names a unique symbol of the module's, which keeps it from being unloaded, or returns NULL. */
const char *symbolizer_unique_symbol(struct symbolizer *symbolizer);

/* Tells whether the module holds device code or calls CUDA. */
bool symbolizer_uses_cuda(struct symbolizer *symbolizer);
