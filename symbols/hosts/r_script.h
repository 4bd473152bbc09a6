/* Rscript keeps no line numbers. It reads a line at a time and runs each statement as soon as it is whole, so
 * its place in the file shows which statement is running. */
#pragma once

#include "symbols/outline.h"

#include <stdbool.h>

bool r_names_script(const char *argument, const char *path);
void r_outline(const char *text, struct outline *outline);
