/* This checks those arguments of an .oct function that are matrices of doubles. */
#pragma once

#include "inject/check/calls.h"

void oct_check_begin(struct shared_tables *tables, struct checked_call *call, uint64_t registers[6],
                     const uint64_t *more, uint32_t count);
