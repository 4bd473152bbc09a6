/* This is what is known of CPython without a live process. */
#pragma once

#include "symbols/hosts/host.h"

extern const struct host python_host;
