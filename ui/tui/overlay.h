/* An overlay is text that covers the page until a key is pressed. */
#pragma once

#include "ui/tui/state.h"

/* Opens an empty overlay, for overlay_add to fill. */
struct overlay *overlay_open(struct tui *tui);

/* Adds a paragraph, and takes over its text. */
void overlay_add(struct overlay *overlay, char *text);

void overlay_show_notes(struct tui *tui);
void overlay_show_details(struct tui *tui);

/* Gives the keyboard back to the view, whatever had it. */
void overlay_close(struct tui *tui);

/* Returns false if the key does not scroll. */
bool overlay_scroll(struct tui *tui, int code);

/* Returns whether there is more than fits. */
bool overlay_draw(struct overlay *overlay, struct area area);
