/* This serves --callers. It turns the text of a script's stack into frames of the model, and joins those to
 * native ones. */
#pragma once

#include "profile/model/model.h"

/* `text` is as in a struct caller_site, and may be anything. */
uint32_t script_stack_intern(struct model *model, const char *text, size_t size);

/* Interns the innermost `count` frames of a sample below its script's frames. `cut` is as for stacks_intern.
 */
uint32_t script_stack_join(struct model *model, const struct event *sample, const struct event_frame *frames,
                           size_t count, bool *cut);
