/* Putting text on the screen, in colours named by their role. */
#pragma once

enum role {
    ROLE_PLAIN,
    ROLE_BAR,
    ROLE_TITLE,
    ROLE_HEADING,
    ROLE_SORTED,
    ROLE_SELECTED,
    ROLE_METER,
    ROLE_NOTE,
    ROLE_QUIET
};

void paint_init_colours(void);

/* Shows any text safely, cut at the screen's edge. Returns the column after it. */
int paint_text(int row, int column, enum role role, const char *text);

/* The same, filling the row. */
void paint_row(int row, enum role role, const char *text);

void paint_role(int row, int column, int width, enum role role);
