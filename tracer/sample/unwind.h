/* Walks a stack with libunwind's remote interface. Its stock ptrace accessors read a word for each system
 * call and reopen files by path; ours read a copy of the stack and the modules that we hold open. */
#pragma once

#include "tracer/sample/unwind_tables.h"

void unwinder_walk(struct unwinder *unwinder, const struct stack_view *view, struct native_stack *stack);
