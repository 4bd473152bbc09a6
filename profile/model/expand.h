/* This fills the model's cache of frames from its stacks, as each is first asked for. */
#pragma once

#include "profile/model/frame_tree.h"

/* Returns the innermost frame of a stack. */
uint32_t frames_of_stack(struct model *model, uint32_t stack);
