#include "ui/tui/paint.h"

#include "base/memory.h"
#include "base/text.h"

#include <curses.h>
#include <stdlib.h>

enum {
    DEFAULT_COLOUR = -1
};

/* Backgrounds are the terminal's own or reversed, so that light and dark themes both work. */
static const struct {
    attr_t attributes;
    short colour;
} styles[] = {
    [ROLE_PLAIN] = {A_NORMAL, DEFAULT_COLOUR},
    [ROLE_BAR] = {A_REVERSE, DEFAULT_COLOUR},
    [ROLE_TITLE] = {A_BOLD, DEFAULT_COLOUR},
    [ROLE_HEADING] = {A_UNDERLINE, COLOR_CYAN},
    [ROLE_SORTED] = {A_BOLD | A_UNDERLINE, COLOR_CYAN},
    [ROLE_SELECTED] = {A_REVERSE, COLOR_CYAN},
    [ROLE_METER] = {A_BOLD, COLOR_GREEN},
    [ROLE_NOTE] = {A_NORMAL, COLOR_MAGENTA},
    [ROLE_QUIET] = {A_DIM, DEFAULT_COLOUR},
};

static bool coloured;

void paint_init_colours(void)
{
    const char *refusal = getenv("NO_COLOR");
    coloured = !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (short role = 1; coloured && role < (short)COUNT_OF(styles); role++)
        init_pair(role, styles[role].colour, DEFAULT_COLOUR);
}

void paint_role(int row, int column, int width, enum role role)
{
    mvchgat(row, column, width, styles[role].attributes, coloured ? (short)role : 0, NULL);
}

int paint_text(int row, int column, enum role role, const char *text)
{
    int width;
    AUTO_FREE char *safe = text_for_terminal(text, MAX(COLS - column, 0), &width);
    if (width && move(row, column) == OK) {
        addstr(safe);
        paint_role(row, column, width, role);
    }
    return column + width;
}

void paint_row(int row, enum role role, const char *text)
{
    if (move(row, 0) == OK)
        clrtoeol();
    paint_text(row, 0, role, text);
    paint_role(row, 0, COLS, role);
}
