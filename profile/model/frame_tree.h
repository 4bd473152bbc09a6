/* This adds frames to the tree, and works out what follows from each one's callers. */
#pragma once

#include "profile/model/model.h"

/* Returns the frame of this line below `caller`, which may be NONE. */
uint32_t frame_tree_add(struct model *model, uint32_t caller, uint32_t line);

/* Gives every function of the model its facts. */
void frame_tree_learn_functions(struct model *model);

/* These name the same place, as "via fir.c:31" and as "fir.c:31". */
const char *frames_via_label(struct model *model, uint32_t place);
const char *frames_place_label(struct model *model, uint32_t place);
