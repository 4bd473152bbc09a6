/* A notebook's cell has a file name, but no file. Its text is in the cache from which Python prints
 * tracebacks.
 */
#pragma once

#include "symbols/hosts/python_layout.h"

/* This remembers where the cache is, and the latest cells, since a search takes milliseconds. */
struct python_cells {
    uint64_t cache;
    struct python_cell {
        const char *file, *text; /* Both are pooled. */
    } known[64];
    size_t count;
};

/* `file` must be pooled. Returns NULL unless it is a cell's name, and the cache has its text. */
const char *python_cell_text(struct python_cells *cells, const struct python_layout *layout,
                             const struct script_reader *reader, struct host_reader memory,
                             uint64_t interpreter, const char *file);
