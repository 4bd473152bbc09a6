/* One table drives what keys do, the help, and the bottom bar. */
#pragma once

#include "ui/tui/state.h"

struct key_binding {
    int codes[6];      /* ends with 0 */
    const char *label; /* for people */
    const char *word;  /* in the bottom bar, or NULL */
    const char *help;
    enum tui_request (*act)(struct tui *tui, int code);
    bool needs_console;
};

extern const struct key_binding key_bindings[];
extern const size_t key_binding_count;

bool key_is_available(const struct tui *tui, const struct key_binding *binding);
enum tui_request key_press(struct tui *tui, int code);
