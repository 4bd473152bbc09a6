/* This lists how each host is asked about a call. */
#include "inject/hosts/mex_callers.h"
#include "inject/hosts/r_callers.h"

host_asker *const host_askers[STYLE_COUNT] = {
    [STYLE_MEX] = ask_mex_host,
    [STYLE_FORTRAN_MEX] = ask_mex_host,
    [STYLE_R] = ask_r,
};
