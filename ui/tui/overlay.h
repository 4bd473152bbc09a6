/* Text that covers the page until a key is pressed. */
#pragma once

#include "ui/tui/state.h"

enum overlay_kind {
    OVERLAY_HELP,
    OVERLAY_NOTES,
    OVERLAY_DETAILS
};

void overlay_open(struct tui *tui, enum overlay_kind kind);

/* Gives the keyboard back to the view, whatever had it. */
void overlay_close(struct tui *tui);

/* False if the key does not scroll. */
bool overlay_scroll(struct tui *tui, int code);

/* Returns whether there is more than fits. */
bool overlay_draw(struct overlay *overlay, struct area area);
