/* This asks MATLAB and Octave about a call, through the documented MEX API alone. */
#pragma once

#include "inject/callers/answer.h"

host_asker ask_mex_host;
