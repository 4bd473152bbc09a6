/* This fills the model's cache of frames from its stacks, as each is first asked for. */
#pragma once

#include "profile/model/model.h"

/* Returns the innermost frame of a stack. */
uint32_t frames_of_stack(struct model *model, uint32_t stack);

/* These name the same place, as "via fir.c:31" and as "fir.c:31". */
const char *frames_via_label(struct model *model, uint32_t place);
const char *frames_place_label(struct model *model, uint32_t place);
