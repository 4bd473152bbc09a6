/* The part of unwinding that follows the modules' unwind tables: all that touches libunwind. */
#pragma once

#include "tracer/sample/stack.h"

/* One for each thread of ours that unwinds. */
struct unwinder;

struct unwinder *unwinder_new(void);
void unwinder_free(struct unwinder *unwinder);

/* Where a walk starts, if not from the view's registers. */
struct resume_point {
    remote_address pc, sp;
    remote_address frame_pointer; /* 0 if unknown */
};

void unwinder_select(struct unwinder *unwinder, const struct stack_view *view);

bool unwinder_read_stack(struct unwinder *unwinder, remote_address address, uint64_t *word);

/* Appends frames for as long as the tables lead on. True if they led to the end of the stack. */
bool unwinder_follow_tables(struct unwinder *unwinder, const struct resume_point *from,
                            struct native_stack *stack);
