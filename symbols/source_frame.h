/* One level of what an address means: a function, perhaps inlined, and a line in it. */
#pragma once

#include "base/text.h"

/* Past this many levels of inlining the innermost ones are folded into their caller. */
#define MOST_SOURCE_FRAMES 64

struct source_frame {
    const char *function;
    const char *function_file; /* where it is defined, or NULL */
    const char *file;          /* of the line, or NULL */
    unsigned line;
    bool inlined, unoptimized;
    bool named_by_source; /* this name beats the symbol table's */
};
