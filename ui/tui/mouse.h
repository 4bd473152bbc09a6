/* This decodes clicks and the wheel. ncurses' own decoding follows terminfo, which for tmux and screen ends
 * at column 223. */
#pragma once

#include "ui/tui/state.h"

/* This also turns off the marks around pasted text. */
#define TUI_MOUSE_OFF "\033[?1006l\033[?1000l\033[?2004l"

void mouse_init(void);
void mouse_enable(bool enabled);

bool mouse_is_report(int code);

/* Reads the rest of the report that began with `code`, and acts on it. */
enum tui_request mouse_handle(struct tui *tui, int code);
