/* The call agent counts and times calls from inside the host. It calls nothing but the kernel, has no
 * thread-local storage and uses no vector register, so errno and floating-point arguments pass untouched. */
#pragma once

#include "inject/calls/observer.h"
#include "wire/stub.h"

/* Reads CLOCK_MONOTONIC, in nanoseconds. */
uint64_t agent_clock(void);
