/* One table drives what keys do, the help, and the bottom bar. */
#pragma once

#include "ui/tui/key_codes.h"
#include "ui/tui/state.h"

struct key_binding {
    int codes[12];     /* The list ends with 0. */
    const char *label; /* This names the keys for people. */
    const char *word;  /* The bottom bar shows this, unless it is NULL. */
    const char *help;
    enum tui_request (*act)(struct tui *tui, int code);
    bool (*is_handy)(struct tui *tui); /* This tells whether the bar shows it now. NULL means always. */
};

extern const struct key_binding key_bindings[];
extern const size_t key_binding_count;

enum tui_request key_press(struct tui *tui, int code);
