/* This walks the stack of an allocation in a few nanoseconds a frame, by remembering each return address's
 * rule. Where a rule leads to memory that cannot be read, the walk ends. */
#pragma once

#include "inject/arch/hooked_call.h"
#include "inject/calls/tables.h"

struct walked_stack {
    uint32_t count;
    uint32_t through_watched; /* This many frames lead up to the innermost one in a watched module. */
    uint64_t frames[HEAP_FRAMES];
};

/* Returns false unless a watched module comes before any of the host's code. */
bool stack_walk(struct shared_tables *tables, const struct hooked_call *call, struct walked_stack *stack);

/* Makes up the stack of a function that the entry has jumped to, leaving no frame of its own. */
bool stack_of_entry(struct shared_tables *tables, const struct hooked_call *call, uint64_t key,
                    struct walked_stack *stack);

/* The loader frees memory when it unloads a module, so this notices an unload even with no tracer left. */
void stack_walk_note_free(const struct shared_tables *tables, uint64_t caller);

/* Forgets the shortcuts if the modules have changed. */
void stack_walk_catch_up(const struct shared_tables *tables);
