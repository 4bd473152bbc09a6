/* This lists how each host is asked about a call, and how a call's arguments are checked. */
#include "inject/hosts/mex_callers.h"
#include "inject/hosts/mex_check.h"
#include "inject/hosts/oct_check.h"
#include "inject/hosts/r_callers.h"
#include "inject/hosts/r_check.h"

host_asker *const host_askers[STYLE_COUNT] = {
    [STYLE_MEX] = ask_mex_host,
    [STYLE_FORTRAN_MEX] = ask_mex_host,
    [STYLE_R] = ask_r,
};

const struct host_checker host_checkers[STYLE_COUNT] = {
    /* These two use the host's C++ classes, whose own allocations are the extension's arrays. */
    [STYLE_OCT] = {oct_check_begin, NULL, NULL, FOLLOW_MALLOC | FOLLOW_NEW},
    [STYLE_NONE] = {NULL, NULL, NULL, FOLLOW_MALLOC | FOLLOW_NEW},
    [STYLE_MEX] = {mex_check_begin, mex_check_outputs, mex_size_of_input, 0},
    [STYLE_FORTRAN_MEX] = {mex_check_begin, mex_check_outputs, mex_size_of_input, 0},
    [STYLE_R] = {r_check_begin, NULL, NULL, 1U << HEAP_HOST_VECTOR},
};
