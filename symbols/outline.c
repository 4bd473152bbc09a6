#include "symbols/outline.h"

#include <stdlib.h>

void outline_done(struct outline *outline)
{
    for (size_t i = 0; i < outline->count; i++)
        free(outline->blocks[i].name);
    free(outline->blocks);
}

const struct block *outline_statement_at(const struct outline *outline, unsigned line)
{
    const struct block *found = NULL;
    for (size_t i = 0; i < outline->count && outline->blocks[i].first_line <= line; i++)
        found = outline->blocks[i].kind == BLOCK_STATEMENT ? &outline->blocks[i] : found;
    return found;
}

const struct block *outline_loop_at(const struct outline *outline, unsigned line, unsigned depth)
{
    const struct block *found = NULL;
    for (size_t i = 0; i < outline->count && outline->blocks[i].first_line <= line; i++) {
        const struct block *block = &outline->blocks[i];
        /* A loop outside the line's function is not around it. */
        if (line <= block->last_line &&
            (block->kind == BLOCK_FUNCTION ? block->first_line < line
                                           : block->kind == BLOCK_LOOP && block->depth == depth))
            found = block->kind == BLOCK_LOOP ? block : NULL;
    }
    return found;
}
