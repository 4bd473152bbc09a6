/* This updates the tables for each call of a hooked function. A block leaves them before it is freed, since
 * another thread may be given its address at once. An allocator that calls another is seen once, because the
 * inner walk meets our frame. */
#pragma once

#include "inject/arch/hooked_call.h"

#include <stdbool.h>

/* heap_handler.S calls this. If it returns false, the call goes on by itself. */
bool heap_intercept(struct hooked_call *call, struct control_page *control);
