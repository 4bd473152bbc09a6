/* This part of a profile chooses the leaves that its lists are made from, and the frames that they count for.
 */
#pragma once

#include "profile/query/profile_rows.h"

/* The entries and threads must have their sums, and still be in the model's order. */
void profile_choose_leaves(struct profile *profile, const struct model *model, struct focus focus);
