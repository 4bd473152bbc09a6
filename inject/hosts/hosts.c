/* This lists how each host is asked about a call, and how a call's arguments are checked. */
#include "inject/hosts/mex_callers.h"
#include "inject/hosts/mex_check.h"
#include "inject/hosts/r_callers.h"
#include "inject/hosts/r_check.h"

host_asker *const host_askers[STYLE_COUNT] = {
    [STYLE_MEX] = ask_mex_host,
    [STYLE_FORTRAN_MEX] = ask_mex_host,
    [STYLE_R] = ask_r,
};

const struct host_checker host_checkers[STYLE_COUNT] = {
    [STYLE_MEX] = {mex_check_begin, mex_check_outputs, mex_size_of_input, true},
    [STYLE_FORTRAN_MEX] = {mex_check_begin, mex_check_outputs, mex_size_of_input, true},
    [STYLE_R] = {r_check_begin, NULL, NULL, false},
};
