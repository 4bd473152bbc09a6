/* A function that ends by calling another jumps to it, and so leaves no frame on the stack. Where only one
 * line can have made that jump, this finds it. */
#pragma once

#include "symbols/symbolizer.h"

/* Returns the address of the caller's jump to the exported function that holds `callee_address`, or 0. It
 * looks in the function at `function` first, unless that is 0, and then in the whole module. */
uint64_t tail_call_find(struct symbolizer *caller, uint64_t function, struct symbolizer *callee,
                        uint64_t callee_address);
