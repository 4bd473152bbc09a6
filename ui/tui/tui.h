/* The live view. It draws and reads keys when told to; the caller owns the loop. */
#pragma once

#include "base/error.h"
#include "profile/model.h"

enum tui_request {
    TUI_STAY,
    TUI_QUIT,
    TUI_CONSOLE
};

bool tui_is_possible(struct error *error);

struct tui *tui_new(struct model *model);

/* Restores the terminal. */
void tui_free(struct tui *tui);

/* Reads the model again and draws. `host_output` is NULL if the host has no console of ours. */
void tui_update(struct tui *tui, const char *host_output, bool host_takes_keys);

enum tui_request tui_read_keys(struct tui *tui);

/* Gives the terminal back until the next tui_resize. */
void tui_suspend(struct tui *tui);
void tui_resize(struct tui *tui);
