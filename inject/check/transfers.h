/* The kernel takes no fault on a guard page. It cuts a read or a write short there, which would hide the
 * mistake and change the data. So the calls that move data through a descriptor are checked here. */
#pragma once

#include "inject/heap/hook.h"

/* Returns whether it has carried the call out. */
bool transfer_check(const struct hook *hook);
