/* Stacks are interned as a tree of addresses, with the functions and lines that those resolve to. Ids are row
 * numbers. An address is resolved only when a query first asks for it. */
#pragma once

#include "symbols/symbolizer.h"
#include "wire/event.h"

#define NO_STACK TABLE_NONE

struct stack_node {
    uint32_t caller; /* It is NO_STACK for the outermost node. */
    uint32_t location;
};

struct location {
    struct event_frame frame;
    /* Its lines lie in `location_lines`, innermost first. It has none until it is resolved. */
    uint32_t first_line, line_count;
};

struct function {
    const char *name, *file;
    uint32_t module; /* This is its id in events, or 0 for code in no file. */
    uint16_t inlined, unoptimized;
};

/* This is a line of one function. `file` is NULL where there is no line information. */
struct line {
    const char *file;
    uint32_t number, function;
};

/* The call at this location asks the module for a function of this name. It is NULL if that is not known. */
struct called_name {
    uint32_t location, module; /* These are the key. */
    const char *name;
};

struct stacks {
    struct table nodes, locations, functions, lines, called_names;
    uint32_t *location_lines;
    size_t location_line_count;
};

void stacks_init(struct stacks *stacks);
void stacks_done(struct stacks *stacks);

/* `frames` has the innermost first. Once the tree is full, a new stack keeps only its innermost frame, and
 * `*cut` is set. */
uint32_t stacks_intern(struct stacks *stacks, const struct event_frame *frames, size_t count, bool *cut);

uint32_t stacks_intern_below(struct stacks *stacks, uint32_t stack, const struct event_frame *frames,
                             size_t count, bool *cut);

/* Adds one node. Once the tree is full, or if `*cut` is set already, a new one loses its caller, and `*cut`
 * is set. */
uint32_t stacks_intern_node(struct stacks *stacks, struct stack_node node, bool *cut);

/* Gives a location its functions and lines, innermost first. */
void stacks_name(struct stacks *stacks, struct location *location, const struct source_frame *frames,
                 size_t count);

/* `symbolizer` is that of the location's module, or NULL. */
void stacks_resolve(struct stacks *stacks, struct location *location, struct symbolizer *symbolizer,
                    struct string_pool *strings);
