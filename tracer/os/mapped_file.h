/* These open the very file that a process has mapped, whatever its path leads to now. `code` is one of the
 * lines of `maps`. Those that open return a descriptor, or -1. */
#pragma once

#include "base/error.h"
#include "tracer/os/procfs.h"

int mapped_file_open(pid_t tid, int memory, const struct maps *maps, const struct map_line *code);

/* Tells whether a file that is open already is that one. */
bool mapped_file_is(int fd, int memory, const struct maps *maps, const struct map_line *code);

/* Rebuilds the vDSO or a deleted file from its loaded segments. That keeps the exports, the build-id and the
 * unwind tables, but .symtab and DWARF were never loaded. */
int mapped_file_from_memory(int memory, const struct maps *maps, const struct map_line *code,
                            struct error *error);
