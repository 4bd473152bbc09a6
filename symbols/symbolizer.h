/* Turns a module's addresses into functions and lines, from whatever the file and its debug file offer. */
#pragma once

#include "symbols/arch/machine_code.h"
#include "symbols/image.h"
#include "symbols/source_frame.h"

struct symbolizer;

/* Takes over `fd`. `path` leads the search for a separate debug file. Never fails: a file that cannot be
 * read gives addresses for names. Names are kept in `strings`. */
struct symbolizer *symbolizer_open(int fd, const char *root, const char *path, struct string_pool *strings);
void symbolizer_close(struct symbolizer *symbolizer);

/* Fills `frames` (room for MOST_SOURCE_FRAMES), innermost first; returns how many, at least 1. */
size_t symbolizer_resolve(struct symbolizer *symbolizer, uint64_t address, struct source_frame *frames);

/* The main source file of each compilation in turn, then NULL. This also finds the debug file, which a
 * rebuild could replace before its first use. */
const char *symbolizer_unit_source(struct symbolizer *symbolizer, size_t index);

/* Reads the function around the address, or the stretch from there on if its start is not known. */
bool symbolizer_read_code(struct symbolizer *symbolizer, uint64_t address, struct machine_code *code);

/* The names of the files that it was compiled from, if its symbols tell and they are few; or NULL. */
const char *symbolizer_source_names(struct symbolizer *symbolizer);

/* Whether it holds device code, or calls CUDA. */
bool symbolizer_uses_cuda(struct symbolizer *symbolizer);
