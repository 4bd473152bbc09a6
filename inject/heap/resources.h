/* This tracks what is not memory but can leak as memory does: open files, and objects that the host's garbage
 * collector is told to keep. Each is a block of no size. */
#pragma once

#include "inject/heap/hook.h"

/* Returns whether it has carried the call out. */
bool heap_track_resource(const struct hook *hook);
