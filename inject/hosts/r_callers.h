/* This asks R about a call, through sys.calls(). R's own record of contexts changes with each version, and
 * has no line in byte code. */
#pragma once

#include "inject/callers/answer.h"

host_asker ask_r;
