#define NCURSES_WIDECHAR 1

#include "ui/tui/console_pane.h"

#include "base/file.h"
#include "ui/escapes.h"

#include <curses.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vterm.h>
#include <wchar.h>

/* Output that would scroll straight past is skipped here. It is still printed when the view ends. */
enum {
    MOST_BYTES_AT_ONCE = 64 << 10,
    MOST_LINES_AT_ONCE = 300,
    SMALLEST = 2, /* A wide character needs this much room in libvterm. */
};

struct console_pane {
    int master, spool;
    uint64_t taken;
    VTerm *terminal;
    VTermScreen *screen;
    struct escapes escapes;
    bool is_alternate, hides_cursor, wants_mouse;
    char *typed; /* The host has had no room for this yet. */
    size_t typed_size;
};

static void pass_on_typing(struct console_pane *pane)
{
    ssize_t written = pane->typed_size ? write(pane->master, pane->typed, pane->typed_size) : 0;
    if (written > 0) {
        pane->typed_size -= (size_t)written;
        memmove(pane->typed, pane->typed + written, pane->typed_size);
    }
}

static void type(const char *bytes, size_t size, void *context)
{
    struct console_pane *pane = context;
    pane->typed = memory_resize(pane->typed, pane->typed_size + size);
    memcpy(pane->typed + pane->typed_size, bytes, size);
    pane->typed_size += size;
    pass_on_typing(pane);
}

static int note_property(VTermProp property, VTermValue *value, void *context)
{
    struct console_pane *pane = context;
    if (property == VTERM_PROP_ALTSCREEN)
        pane->is_alternate = value->boolean;
    else if (property == VTERM_PROP_CURSORVISIBLE)
        pane->hides_cursor = !value->boolean;
    else if (property == VTERM_PROP_MOUSE)
        pane->wants_mouse = value->number;
    return true;
}

struct console_pane *console_pane_new(int master, int spool)
{
    static const VTermScreenCallbacks callbacks = {.settermprop = note_property};
    struct console_pane *pane = memory_zeroed(sizeof *pane);
    *pane = (struct console_pane){.master = master,
                                  .spool = spool,
                                  .terminal = vterm_new(MAX(LINES - 1, SMALLEST), MAX(COLS, SMALLEST))};
    vterm_set_utf8(pane->terminal, true);
    vterm_output_set_callback(pane->terminal, type, pane);
    pane->screen = vterm_obtain_screen(pane->terminal);
    vterm_screen_set_callbacks(pane->screen, &callbacks, pane);
    vterm_screen_enable_altscreen(pane->screen, true);
    vterm_screen_reset(pane->screen, true);
    console_pane_match_screen(pane);
    return pane;
}

void console_pane_free(struct console_pane *pane)
{
    if (!pane)
        return;
    vterm_free(pane->terminal);
    free(pane->typed);
    free(pane);
}

void console_pane_match_screen(struct console_pane *pane)
{
    struct winsize size = {.ws_row = (unsigned short)MAX(LINES - 1, SMALLEST),
                           .ws_col = (unsigned short)MAX(COLS, SMALLEST)};
    vterm_set_size(pane->terminal, size.ws_row, size.ws_col);
    ioctl(pane->master, TIOCSWINSZ, &size);
}

void console_pane_catch_up(struct console_pane *pane)
{
    pass_on_typing(pane);
    struct stat status;
    if (fstat(pane->spool, &status) != 0 || (uint64_t)status.st_size <= pane->taken)
        return;
    size_t size = MIN((uint64_t)status.st_size - pane->taken, MOST_BYTES_AT_ONCE);
    AUTO_FREE char *bytes = memory_resize(NULL, size);
    pane->taken = (uint64_t)status.st_size;
    if (!file_read_at(pane->spool, bytes, size, pane->taken - size))
        return;
    const char *start = bytes + size;
    for (int lines = 0; start > bytes && lines < MOST_LINES_AT_ONCE; lines += *--start == '\n') {
    }
    if (start > bytes)
        vterm_input_write(pane->terminal, "\r", 1);
    AUTO_FREE char *safe =
        escapes_filter(&pane->escapes, escapes_for_pane, start, (size_t)(bytes + size - start), &size);
    vterm_input_write(pane->terminal, safe, size);
}

void console_pane_send_key(struct console_pane *pane, int code)
{
    /* What these send depends on a mode that the host sets. */
    static const struct {
        int code;
        VTermKey key;
    } cursor_keys[] = {{KEY_UP, VTERM_KEY_UP},       {KEY_DOWN, VTERM_KEY_DOWN}, {KEY_LEFT, VTERM_KEY_LEFT},
                       {KEY_RIGHT, VTERM_KEY_RIGHT}, {KEY_HOME, VTERM_KEY_HOME}, {KEY_END, VTERM_KEY_END},
                       {KEY_ENTER, VTERM_KEY_ENTER}};
    for (size_t i = 0; i < COUNT_OF(cursor_keys); i++) {
        if (cursor_keys[i].code == code) {
            vterm_keyboard_key(pane->terminal, cursor_keys[i].key, VTERM_MOD_NONE);
            return;
        }
    }
    AUTO_FREE char *sequence = code >= KEY_MIN ? keybound(code, 0) : NULL;
    if (sequence)
        type(sequence, strlen(sequence), pane);
    else if (code < KEY_MIN)
        type(&(char){(char)code}, 1, pane);
}

static VTermPos cursor_of(const struct console_pane *pane)
{
    VTermPos cursor;
    vterm_state_get_cursorpos(vterm_obtain_state(pane->terminal), &cursor);
    return cursor;
}

int console_pane_rows_in_use(const struct console_pane *pane)
{
    int rows, columns, cursor = cursor_of(pane).row;
    vterm_get_size(pane->terminal, &rows, &columns);
    while (rows > cursor && vterm_screen_is_eol(pane->screen, (VTermPos){rows - 1, 0}))
        rows--;
    return rows;
}

bool console_pane_wants_whole_screen(const struct console_pane *pane)
{
    return pane->is_alternate;
}

bool console_pane_has_odd_modes(const struct console_pane *pane)
{
    return pane->is_alternate || pane->hides_cursor || pane->wants_mouse;
}

static int colour_of(const VTermColor *colour)
{
    if (colour->type & VTERM_COLOR_DEFAULT_MASK || !VTERM_COLOR_IS_INDEXED(colour))
        return -1;
    return colour->indexed.idx < COLORS ? colour->indexed.idx
           : colour->indexed.idx < 16   ? colour->indexed.idx - 8
                                        : -1;
}

static void draw_cell(const VTermScreenCell *cell, int row, int column)
{
    wchar_t text[VTERM_MAX_CHARS_PER_CELL + 1] = {L' '};
    for (int i = 0; i < MIN(VTERM_MAX_CHARS_PER_CELL, CCHARW_MAX) && cell->chars[i]; i++)
        text[i] = (wchar_t)cell->chars[i];
    if (wcwidth(*text) < 1)
        wcscpy(text, L"?");
    attr_t attributes = (cell->attrs.bold ? A_BOLD : 0) | (cell->attrs.underline ? A_UNDERLINE : 0) |
                        (cell->attrs.reverse ? A_REVERSE : 0);
    int ink = colour_of(&cell->fg), background = colour_of(&cell->bg);
    int pair = paint_has_colour() && (ink >= 0 || background >= 0) ? MAX(alloc_pair(ink, background), 0) : 0;
    cchar_t shown;
    if (setcchar(&shown, text, attributes, (short)pair, NULL) == OK)
        mvadd_wch(row, column, &shown);
}

bool console_pane_draw(const struct console_pane *pane, struct area area, bool has_keyboard)
{
    VTermPos cursor = cursor_of(pane);
    int rows, columns, end = console_pane_rows_in_use(pane);
    vterm_get_size(pane->terminal, &rows, &columns);
    int first = MAX(MIN(MAX(end, cursor.row + has_keyboard) - area.height, cursor.row), 0);
    for (VTermPos at = {first, 0}; at.row < MIN(first + area.height, rows); at.row++) {
        VTermScreenCell cell;
        for (at.col = 0; at.col < MIN(columns, COLS) && vterm_screen_get_cell(pane->screen, at, &cell);
             at.col += MAX(cell.width, 1))
            draw_cell(&cell, area.top + at.row - first, at.col);
    }
    return move(area.top + cursor.row - first, cursor.col) == OK && !pane->hides_cursor;
}
