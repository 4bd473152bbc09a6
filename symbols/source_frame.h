/* A source frame is one level of what an address means: a function, perhaps inlined, and a line in it. */
#pragma once

#include "base/text.h"

/* Past this many levels of inlining the innermost ones are folded into their caller. */
#define MOST_SOURCE_FRAMES 64

struct source_frame {
    const char *function;
    const char *function_file; /* The function is defined in this file, or it is NULL. */
    const char *file;          /* The line is in this file, or it is NULL. */
    unsigned line;
    bool inlined, unoptimized;
    bool named_by_source; /* This name is preferred to the symbol table's. */
};
