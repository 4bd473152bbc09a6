/* These are small charts inside a row. Each part has a character of its own, so that they need no colour. */
#pragma once

#include "profile/query/stacks.h"
#include "ui/tui/paint.h"

/* A split bar has a part for each kind of code, and then one for waiting. */
enum {
    SPLIT_WAITING = CODE_KINDS,
    SPLIT_PARTS
};

struct spot {
    int row, column, width;
};

void picture_bar(struct spot spot, uint64_t part, uint64_t whole, enum role role);
void picture_split(struct spot spot, const uint64_t parts[SPLIT_PARTS]);

/* Names the parts, with their shares. Returns the column after it. */
int picture_split_legend(int row, int column, const uint64_t parts[SPLIT_PARTS]);

/* Draws the last values that fit, the newest on the right. */
void picture_sparkline(struct spot spot, const uint64_t *values, size_t count);
