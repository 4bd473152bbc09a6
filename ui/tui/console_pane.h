/* This emulates a launched host's terminal with libvterm. It is always as large as the screen, less one row.
 * A smaller pane shows the part around its cursor, so that the host is not resized as the pane changes. */
#pragma once

#include "ui/tui/paint.h"

struct console_pane;

/* It types into `master`, and reads the host's output from the growing file `spool`. It owns neither. */
struct console_pane *console_pane_new(int master, int spool);
void console_pane_free(struct console_pane *pane);

void console_pane_match_screen(struct console_pane *pane);

/* Takes in new output, and passes on typing that had to wait. */
void console_pane_catch_up(struct console_pane *pane);

/* `code` is as getch gives it. */
void console_pane_send_key(struct console_pane *pane, int code);

int console_pane_rows_in_use(const struct console_pane *pane);

/* Tells whether a program such as an editor or a pager has taken the screen. */
bool console_pane_wants_whole_screen(const struct console_pane *pane);

/* Returns whether the cursor should show, and leaves it in its place. */
bool console_pane_draw(const struct console_pane *pane, struct area area, bool has_keyboard);

/* Tells whether the host has asked for something that a shell must not be left with. */
bool console_pane_has_odd_modes(const struct console_pane *pane);
