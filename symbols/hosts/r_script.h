/* Rscript keeps no line numbers. It reads a line at a time and runs each statement as soon as it is whole, so
 * its place in the file shows which statement is running. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool r_names_script(const char *argument, const char *path);
unsigned r_line_of_last_statement(const char *text, size_t size);
