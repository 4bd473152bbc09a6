/* This is what is known of MATLAB without a live process. */
#pragma once

#include "symbols/hosts/host.h"

extern const struct host matlab_host;
