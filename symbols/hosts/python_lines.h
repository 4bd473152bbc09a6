/* This decodes the table in which a Python code object keeps the line of each instruction. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `position` is as a frame of that release has it: in bytes for 3.9, and from then on in instructions.
 * Returns how far its line lies below the code's first. */
int64_t python_lines_below_first(unsigned minor, const uint8_t *table, size_t size, int64_t position);
