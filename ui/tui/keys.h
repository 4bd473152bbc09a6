/* One table drives what keys do, the help, and the bottom bar. */
#pragma once

#include "ui/tui/key_codes.h"
#include "ui/tui/state.h"

struct key_binding {
    int codes[12];     /* ends with 0 */
    const char *label; /* for people */
    const char *word;  /* in the bottom bar, or NULL */
    const char *help;
    enum tui_request (*act)(struct tui *tui, int code);
    bool (*is_handy)(struct tui *tui); /* whether the bar shows it now; NULL for always */
};

extern const struct key_binding key_bindings[];
extern const size_t key_binding_count;

enum tui_request key_press(struct tui *tui, int code);
