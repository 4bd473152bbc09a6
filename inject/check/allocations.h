/* This makes the blocks that are allocated by the extension, or for it, guarded ones. Where it cannot, it
 * puts a canary after them. */
#pragma once

#include "inject/heap/hook.h"

/* This is a struct hook's `allocate` under --check. */
void allocate_checked(const struct hook *hook, struct heap_block *tracked);

/* Answers for malloc_usable_size. Returns false for a block that --check has not changed. */
bool allocation_tell_size(const struct hook *hook);
