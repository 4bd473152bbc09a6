#include "ui/tui/mouse.h"

#include "base/memory.h"
#include "ui/tui/keys.h"
#include "ui/tui/pages.h"
#include "ui/tui/typing.h"

#include <curses.h>

enum {
    KEY_DECIMAL_REPORT = KEY_MAX + 1000,
    KEY_BYTE_REPORT,
    LEFT_BUTTON = 0,
    RIGHT_BUTTON = 2,
    RELEASE = 3,
    WHEEL_UP = 64,
    WHEEL_DOWN = 65,
    ROWS_FOR_A_NOTCH = 3,
    REPORT_TIMEOUT_MS = 50,
};

static bool is_possible, is_enabled;

void mouse_init(void)
{
    is_possible = tigetstr("kmous");
    if (!is_possible)
        return;
    define_key("\033[200~", KEY_PASTE_START);
    define_key("\033[201~", KEY_PASTE_END);
    define_key(NULL, KEY_MOUSE);
    define_key("\033[<", KEY_DECIMAL_REPORT);
    define_key("\033[M", KEY_BYTE_REPORT);
}

void mouse_enable(bool enabled)
{
    if (is_possible && enabled != is_enabled) {
        fputs(enabled ? "\033[?1000h\033[?1006h\033[?2004h" : TUI_MOUSE_OFF, stdout);
        fflush(stdout);
    }
    is_enabled = enabled;
}

bool mouse_is_report(int code)
{
    return code == KEY_DECIMAL_REPORT || code == KEY_BYTE_REPORT;
}

/* Reads the button, the column and the row. The last two count from 1. */
static void read_report(int code, int numbers[3])
{
    timeout(REPORT_TIMEOUT_MS);
    int next = 0;
    for (int i = 0; i < 3; i++) {
        numbers[i] = code == KEY_BYTE_REPORT ? getch() - ' ' : 0;
        while (code == KEY_DECIMAL_REPORT && (next = getch()) >= '0' && next <= '9')
            numbers[i] = MIN(numbers[i] * 10 + next - '0', 9999);
    }
    if (code == KEY_DECIMAL_REPORT && next != 'M')
        numbers[0] = RELEASE;
    timeout(0);
}

enum tui_request mouse_handle(struct tui *tui, int code)
{
    int report[3];
    read_report(code, report);
    int button = report[0], column = report[1] - 1, row = report[2] - 1;
    if (tui->mode == MODE_CONSOLE)
        return TUI_STAY;
    if (button == WHEEL_UP || button == WHEEL_DOWN)
        for (int i = 0; i < ROWS_FOR_A_NOTCH; i++)
            key_press(tui, button == WHEEL_UP ? KEY_UP : KEY_DOWN);
    if (button == RIGHT_BUTTON)
        return key_press(tui, KEY_ESCAPE);
    if (button != LEFT_BUTTON)
        return TUI_STAY;
    tui->mode = typing_is_on(tui) ? MODE_VIEW : tui->mode;
    for (const struct button *place = tui->buttons; place < tui->buttons + tui->button_count; place++)
        if (row == place->spot.row && column >= place->spot.column &&
            column < place->spot.column + place->spot.width)
            return key_press(tui, place->key);
    if (tui->mode != MODE_VIEW)
        return key_press(tui, KEY_ESCAPE);
    page_click(tui, row, column);
    return TUI_STAY;
}
