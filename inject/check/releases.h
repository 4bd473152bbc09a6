/* This judges each release of a block: it must be live, whole, and of the family that the function is for. */
#pragma once

#include "inject/check/guard.h"
#include "inject/heap/hook.h"

/* Returns false for a release that would harm the host, and must not go ahead. `stack` gets the stack. */
bool release_is_sound(const struct hook *hook, struct short_stack *stack);

/* Checks a block that is to become the data of one of the host's arrays. */
void release_check_hand_over(const struct hook *hook);

/* A block that is not guarded may have this many bytes of canary after it. */
#define PADDING 8
