/* This says which files of a crash dump are missing, have been rebuilt, or have no lines. */
#pragma once

#include "symbols/dump_stack.h"

struct dump_notes {
    char **texts;
    size_t count;
};

/* The caller frees each text, and the list. */
struct dump_notes dump_notes_list(const struct dump_stack *stack, const struct host *host);
