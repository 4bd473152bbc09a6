/* These check the inputs and outputs of a MEX file's gateway. They fill in a struct host_checker. */
#pragma once

#include "inject/check/calls.h"

void mex_check_begin(struct shared_tables *tables, struct checked_call *call, uint64_t registers[6],
                     const uint64_t *more, uint32_t count);
void mex_check_outputs(struct shared_tables *tables, const struct checked_call *call);
uint64_t mex_size_of_input(const struct shared_tables *tables, uint64_t array);
