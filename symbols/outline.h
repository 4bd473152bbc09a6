/* An outline lists the loops, functions and top-level statements of a script, as its text shows them. */
#pragma once

#include <stddef.h>

enum block_kind {
    BLOCK_STATEMENT,
    BLOCK_FUNCTION,
    BLOCK_LOOP,
};

struct block {
    enum block_kind kind;
    unsigned first_line, last_line;
    unsigned test_line; /* A loop decides here whether to go on. */
    unsigned depth;     /* A loop is inside this many others of its function. */
    char *name;         /* A function is given this name, or it is NULL. */
};

/* Blocks are in the order in which they begin. */
struct outline {
    struct block *blocks;
    size_t count;
};

void outline_done(struct outline *outline);

/* Returns the last top-level statement that begins on or before the line, or NULL. */
const struct block *outline_statement_at(const struct outline *outline, unsigned line);

/* Returns the loop around the line that is inside `depth` others, or NULL. */
const struct block *outline_loop_at(const struct outline *outline, unsigned line, unsigned depth);
