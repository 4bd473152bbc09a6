/* This walks a stack, from a copy or in place. The tables always come from the modules that we hold open.
 * libunwind-ptrace would reopen them by path, which fails for deleted files, lld's layout and the vDSO, and
 * misleads once a file has been rebuilt. */
#pragma once

#include "tracer/sample/unwind_tables.h"

void unwinder_walk(struct unwinder *unwinder, const struct stack_view *view, struct native_stack *stack);
