/* This shows one rank of a job alone, and then the whole job again. */
#pragma once

#include "ui/tui/state.h"

/* Opens the rank's own recording if it has one, and otherwise narrows the profile to it. */
void rank_choice_open(struct tui *tui, const struct rank_row *rank);
void rank_choice_close(struct tui *tui);

void rank_choice_fill_list(struct list *list, const struct grid_shape *shape, const struct ranks *ranks,
                           const char *filter, bool hold);
