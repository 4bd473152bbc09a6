/* This checks the arguments of R's routines, and guards the vectors that they make. */
#pragma once

#include "inject/check/calls.h"

void r_check_begin(struct shared_tables *tables, struct checked_call *call, uint64_t registers[6],
                   const uint64_t *more, uint32_t count);
