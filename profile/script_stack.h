/* Turns the text of a script's stack into frames of the model. */
#pragma once

#include "profile/model.h"

/* `text` is as in a struct caller_site, and may be anything. */
uint32_t script_stack_intern(struct model *model, const char *text, size_t size);
