/* This walks a stack, from a copy or in place. The tables always come from the modules that we hold open.
 * libunwind-ptrace would reopen them by path, which fails for deleted files, lld's layout and the vDSO, and
 * misleads once a file has been rebuilt. */
#pragma once

#include "tracer/sample/unwind_tables.h"

void unwinder_walk(struct unwinder *unwinder, const struct stack_view *view, struct native_stack *stack);

/* Adds the frames from the entry at which a walk ended up to the top of the stack. Adds none, and returns
 * false, if the tables do not lead there. */
bool unwinder_walk_beyond_entry(struct unwinder *unwinder, const struct stack_view *view, remote_address top,
                                struct native_stack *stack);
