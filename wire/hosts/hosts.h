/* The tracer and the full agent agree on these numbers for the hosts' functions and for the ways to ask
 * them. */
#pragma once

#include "wire/hosts/mex.h"
#include "wire/hosts/oct.h"
#include "wire/hosts/r.h"

/* The tracer looks each function up, and leaves its address in the shared tables under this number. */
#define HOST_FUNCTION_ID(name) HOST_##name,
enum host_function {
    MEX_FUNCTIONS(HOST_FUNCTION_ID)
    OCT_FUNCTIONS(HOST_FUNCTION_ID) R_FUNCTIONS(HOST_FUNCTION_ID) HOST_ERRNO_LOCATION,
    HOST_MALLOC,
    HOST_FREE,
    HOST_STREAMS, /* This variable of libc's heads the list of open streams. */
    HOST_FUNCTION_COUNT
};

/* This says how the agent asks the host for the script line and the arguments of a call. */
enum caller_style {
    STYLE_NONE,
    STYLE_MEX,
    STYLE_FORTRAN_MEX,
    STYLE_R,
    STYLE_OCT, /* Only --check uses this. */
    STYLE_COUNT
};
