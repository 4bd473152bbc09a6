#include "ui/tui/paint.h"

#include "base/memory.h"
#include "base/text.h"
#include "ui/wording.h"

#include <curses.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

enum {
    USUAL = -1
};

/* Ink is on the terminal's own background, and never yellow or blue, so that light and dark themes both work.
 */
static const struct {
    attr_t attributes, without_colour;
    short ink, background;
} styles[ROLE_COUNT] = {
    [ROLE_PLAIN] = {A_NORMAL, A_NORMAL, USUAL, USUAL},
    [ROLE_BAR] = {A_REVERSE, A_REVERSE, USUAL, USUAL},
    [ROLE_TITLE] = {A_BOLD, A_BOLD, USUAL, USUAL},
    [ROLE_HEADING] = {A_UNDERLINE, A_UNDERLINE, USUAL, USUAL},
    [ROLE_SORTED] = {A_BOLD | A_UNDERLINE, A_BOLD | A_UNDERLINE, USUAL, USUAL},
    [ROLE_SELECTED] = {A_REVERSE, A_REVERSE, COLOR_CYAN, COLOR_BLACK},
    [ROLE_NOTE] = {A_NORMAL, A_BOLD, COLOR_MAGENTA, USUAL},
    [ROLE_QUIET] = {A_DIM, A_DIM, USUAL, USUAL},
    [ROLE_HOT] = {A_BOLD, A_BOLD, COLOR_RED, USUAL},
    [ROLE_WARM] = {A_BOLD, A_BOLD, USUAL, USUAL},
    [ROLE_OWN] = {A_NORMAL, A_NORMAL, COLOR_GREEN, USUAL},
    [ROLE_LIBRARY] = {A_NORMAL, A_NORMAL, COLOR_CYAN, USUAL},
    [ROLE_HOST] = {A_NORMAL, A_NORMAL, COLOR_MAGENTA, USUAL},
    [ROLE_WAITING] = {A_NORMAL, A_NORMAL, USUAL, USUAL},
    [ROLE_OWN_BOX] = {A_NORMAL, A_UNDERLINE | A_BOLD, COLOR_BLACK, COLOR_GREEN},
    [ROLE_LIBRARY_BOX] = {A_NORMAL, A_UNDERLINE, COLOR_BLACK, COLOR_CYAN},
    [ROLE_HOST_BOX] = {A_NORMAL, A_UNDERLINE | A_DIM, COLOR_WHITE, COLOR_MAGENTA},
    [ROLE_SCRIPT_BOX] = {A_NORMAL, A_NORMAL, COLOR_WHITE, COLOR_BLUE},
    [ROLE_CHOSEN_BOX] = {A_REVERSE | A_BOLD, A_REVERSE | A_BOLD, USUAL, USUAL},
    [ROLE_MATCHING_BOX] = {A_NORMAL, A_REVERSE, COLOR_BLACK, COLOR_YELLOW},
};

static bool coloured, unicode_works;

struct area area_take_top(struct area *area, int rows)
{
    struct area taken = {area->top, MAX(MIN(rows, area->height), 0)};
    area->top += taken.height;
    area->height -= taken.height;
    return taken;
}

struct area area_take_bottom(struct area *area, int rows)
{
    rows = MAX(MIN(rows, area->height), 0);
    area->height -= rows;
    return (struct area){area->top + area->height, rows};
}

void paint_init(void)
{
    const char *refusal = getenv("NO_COLOR");
    coloured = !(refusal && *refusal) && has_colors() && start_color() == OK && use_default_colors() == OK;
    unicode_works = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

bool paint_has_colour(void)
{
    return coloured;
}

const char *paint_glyph(const char *unicode, const char *ascii)
{
    return unicode_works ? unicode : ascii;
}

void paint_role(int row, int column, int width, enum role role)
{
    bool plain = !coloured || (styles[role].ink == USUAL && styles[role].background == USUAL);
    int pair = plain ? 0 : MAX(alloc_pair(styles[role].ink, styles[role].background), 0);
    if (width > 0)
        mvchgat(row, column, width, coloured ? styles[role].attributes : styles[role].without_colour,
                (short)pair, NULL);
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

int paint_format(int row, int column, enum role role, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return paint_text(row, column, role, text);
}

void paint_row(int row, enum role role, const char *text)
{
    if (move(row, 0) == OK)
        clrtoeol();
    paint_text(row, 0, role, text);
    paint_role(row, 0, COLS, role);
}

void paint_prose(struct area *area, int most, enum role role, const char *text)
{
    for (most = MIN(most, area->height); *text && most > 0; most--) {
        AUTO_FREE char *line = most == 1 ? text_copy(text) : word_wrap(&text, COLS);
        paint_text(area_take_top(area, 1).top, 0, role, line);
    }
}
