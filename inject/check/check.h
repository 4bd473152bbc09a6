/* This leads each call of a hooked function through the checks that apply to it, and on to --heap. */
#pragma once

#include "inject/check/guard.h"
#include "inject/heap/hook.h"

/* Guarded blocks need the agent even once --check is over. */
static inline bool check_is_needed(struct shared_tables *tables)
{
    return RARELY(guard_heap || check_tables(tables));
}

/* Returns whether it has carried the call out. */
bool check_intercept(const struct hook *hook);
