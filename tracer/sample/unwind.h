/* This walks a stack with libunwind's remote interface. The stock ptrace accessors read one word for each
 * system call and reopen files by path. Ours read a copy of the stack, and the modules that we hold open. */
#pragma once

#include "tracer/sample/unwind_tables.h"

void unwinder_walk(struct unwinder *unwinder, const struct stack_view *view, struct native_stack *stack);
