/* This puts text on the screen, in colours that are named by their role. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum role {
    ROLE_PLAIN,
    ROLE_BAR,
    ROLE_TITLE,
    ROLE_HEADING,
    ROLE_SORTED,
    ROLE_SELECTED,
    ROLE_NOTE,
    ROLE_QUIET,
    ROLE_HOT,
    ROLE_WARM,
    /* These follow the order of enum code_kind. They come first as ink, with waiting added, and then as
     * boxes. */
    ROLE_OWN,
    ROLE_LIBRARY,
    ROLE_HOST,
    ROLE_WAITING,
    ROLE_OWN_BOX,
    ROLE_LIBRARY_BOX,
    ROLE_HOST_BOX,
    ROLE_SCRIPT_BOX,
    ROLE_CHOSEN_BOX,
    ROLE_MATCHING_BOX,
    ROLE_COUNT
};

/* An area is some rows of the screen, at its full width. */
struct area {
    int top, height;
};

/* Takes rows off one end. */
struct area area_take_top(struct area *area, int rows);
struct area area_take_bottom(struct area *area, int rows);

void paint_init(void);
bool paint_has_colour(void);

/* Returns `unicode` if the locale can show it, and otherwise `ascii`. */
const char *paint_glyph(const char *unicode, const char *ascii);

/* Shows any text safely, cut at the screen's edge. Returns the column after it. */
int paint_text(int row, int column, enum role role, const char *text);
int paint_format(int row, int column, enum role role, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Does the same, and fills the row. */
void paint_row(int row, enum role role, const char *text);

void paint_role(int row, int column, int width, enum role role);

/* Wraps the text into at most `most` rows from the top of the area, and takes those. */
void paint_prose(struct area *area, int most, enum role role, const char *text);
