/* This part of unwinding reads the stack, and follows the modules' unwind tables through it. */
#pragma once

#include "tracer/sample/stack.h"

/* Each thread of ours that unwinds needs an unwinder of its own. */
struct unwinder;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

void unwinder_select(struct unwinder *unwinder, const struct stack_view *view);

bool unwinder_read_stack(struct unwinder *unwinder, remote_address address, uint64_t *word);

/* Appends frames for as long as the tables lead on. Returns true if they led to the end of the stack. */
bool unwinder_follow_tables(struct unwinder *unwinder, const struct resume_point *from,
                            struct native_stack *stack);
