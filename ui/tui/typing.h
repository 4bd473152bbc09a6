/* This edits the two things that are typed on the bottom line: a filter, and the name of a file to save. */
#pragma once

#include "ui/tui/state.h"

void typing_start_saving(struct tui *tui);

/* Returns false for a key that is not for the text, which so ends the typing. */
bool typing_press(struct tui *tui, int code);

/* Leaves the cursor at the end of the text. */
void typing_draw(struct tui *tui, int row);

static inline bool typing_is_on(const struct tui *tui)
{
    return tui->mode == MODE_FILTER || tui->mode == MODE_SAVING;
}
