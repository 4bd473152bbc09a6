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

/* Returns false unless a watched module comes before any of the host's code. `open_call` is the call that the
 * thread is in, or NULL. Its entry stands in for the frames that cannot be found. */
bool stack_walk(struct shared_tables *tables, const struct hooked_call *call,
                const struct channel_call *open_call, struct walked_stack *stack);

/* This says how a hooked function was reached from a watched module. */
enum route {
    ROUTE_NONE,
    ROUTE_DIRECT,
    ROUTE_LIBRARY,
    ROUTE_HOST,     /* It led through the host's code. */
    ROUTE_HOST_API, /* It led through a hooked function of the host's. */
};

/* Unlike stack_walk, this goes on through up to `most_of_host` frames of the host's, and through transparent
 * forwarding. Of the frames inside the watched module's, it keeps only the outermost. */
enum route stack_walk_to_watched(struct shared_tables *tables, const struct hooked_call *call,
                                 const struct channel_call *open_call, unsigned most_of_host,
                                 struct short_stack *stack);

/* Tells what kind of module holds the address. */
enum module_kind stack_walk_kind_at(const struct shared_tables *tables, uint64_t address);

/* The loader frees memory when it unloads a module, so this notices an unload even with no tracer left. */
void stack_walk_note_free(const struct shared_tables *tables, uint64_t caller);

/* Forgets the shortcuts if the modules have changed. */
void stack_walk_catch_up(const struct shared_tables *tables);
enum module_kind stack_walk_kind_of_caller(struct shared_tables *tables, const struct hooked_call *call);

/* Returns the frame of the hooked function itself. */
uint64_t stack_walk_frame_of(struct shared_tables *tables, const struct hooked_call *call);
