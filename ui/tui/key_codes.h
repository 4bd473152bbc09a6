/* These are the key codes that ncurses does not name. */
#pragma once

#include <stdbool.h>

enum {
    KEY_ESCAPE = 27,
    KEY_LEAVE_CONSOLE = 0x1d, /* This is Ctrl-]. */
};

/* These lie beyond ncurses' own codes. */
enum {
    KEY_PASTE_START = 2000,
    KEY_PASTE_END
};

bool key_is_enter(int code);
