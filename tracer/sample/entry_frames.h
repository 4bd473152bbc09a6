/* This finds the entries on an unwound stack, for the calls that no probe saw begin. */
#pragma once

#include "tracer/sample/stack.h"

/* Past the last frame, and for code in no module, the mapping is an empty one. */
const struct mapping *mapping_of_frame(const struct layout *layout, const struct native_stack *stack,
                                       size_t frame);

/* Returns the entry whose call the frame shows, or NULL. */
const struct entry *entry_of_frame(const struct layout *layout, const struct native_stack *stack,
                                   size_t frame);

/* Returns the outermost entry that is only ever sampled, among this many of the innermost frames, or NULL. */
const struct entry *entry_only_sampled(const struct layout *layout, const struct native_stack *stack,
                                       size_t count);
