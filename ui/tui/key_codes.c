#include "ui/tui/key_codes.h"

#include <curses.h>

bool key_is_enter(int code)
{
    return code == '\n' || code == '\r' || code == KEY_ENTER;
}
