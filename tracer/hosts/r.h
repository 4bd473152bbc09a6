/* This is what the tracer does with a live R. */
#pragma once

#include "tracer/hosts/host.h"

extern const struct live_host r_live_host;
