/* This is the list of entries, which two views show. */
#pragma once

#include "ui/tui/state.h"

void entry_list_fill(struct list *list, const struct profile *profile, const char *filter, bool hold);

/* Takes its rows off the top of the area, with a line below that says what the selected one's bar means. */
void entry_list_draw(struct list *list, struct area *area, int most, bool focused);
