/* This writes plain text for a terminal or a file. */
#pragma once

#include "ui/grid.h"

#include <stdio.h>

struct text_page {
    FILE *stream;
    bool is_terminal; /* A file's lines are never wrapped. */
    int columns;
};

struct text_page text_page_for(FILE *stream);
void text_page_prose(const struct text_page *page, const char *first_indent, const char *indent,
                     const char *text);

/* Writes the first `most` rows. Shares are taken of `whole`. */
void text_page_grid(const struct text_page *page, const char *title, const struct grid_shape *shape,
                    const void *rows, size_t count, size_t most, uint64_t whole);
