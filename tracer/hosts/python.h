/* This is what the tracer does with a live Python: it tells from a call's arguments what is being called. */
#pragma once

#include "tracer/hosts/host.h"

extern const struct live_host python_live_host;
