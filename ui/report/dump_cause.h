/* This puts the cause of a crash into words, as far as its dump shows it. */
#pragma once

#include "symbols/dump_stack.h"

/* Returns a sentence, or NULL if the dump shows no more than the signal. `inner_count` levels lie inside the
 * user's code. The caller frees the result. */
char *dump_cause(const struct dump_stack *stack, size_t inner_count);
