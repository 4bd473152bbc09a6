/* This reads the arguments of the MEX API's Fortran functions, and of those with 32-bit indexes. */
#pragma once

#include "inject/heap/arrays.h"

bool read_mex_arguments(const struct hooked_call *call, struct plain_arguments *plain);
