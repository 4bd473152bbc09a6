/* This is what is known of Octave without a live process. */
#pragma once

#include "symbols/hosts/host.h"

extern const struct host octave_host;
