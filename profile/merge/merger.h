/* A merger adds up the models of several recordings. */
#pragma once

#include "profile/merge/merger_state.h"

/* What `view` points to must outlive the merger, which must not move. With `pools_cells`, the threads share
 * one set of cells. That must be set if any part is pooled. */
void merger_init(struct merger *merger, const struct view_settings *view, bool pools_cells);
void merger_done(struct merger *merger);

/* Add the parts in the order in which they started. Then finish, which takes at least one part. */
void merger_add(struct merger *merger, struct model *part);
void merger_finish(struct merger *merger);

/* Begins again with no parts. Modules, entries and functions keep their ids, so a view can stay where it is.
 */
void merger_restart(struct merger *merger, bool pools_cells);

/* Puts a note on the merge itself before the parts' warnings. */
void merger_add_note(struct merger *merger, const char *text);
