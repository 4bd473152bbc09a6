/* This updates the tables for each call of a hooked function. A block leaves them before it is freed, since
 * another thread may be given its address at once. An allocator that calls another is seen once, because the
 * inner walk meets our frame. */
#pragma once

#include "inject/heap/hook.h"

/* Returns whether it has carried the call out. */
bool heap_track(const struct hook *hook);
