/* Folding puts a stack in its user's terms. All that happens inside a library counts for the function that
 * was called, or for a job that users know by name. */
#pragma once

#include "profile/model/model.h"

/* Sets the activities and the folded frame of a real frame, whose callers have theirs. It lies in `node`. */
void fold_frame(struct model *model, uint32_t frame, const struct stack_node *node);
