/* This source notices a watched file that has been rebuilt while the host still has the old build loaded. */
#pragma once

#include "collect/source.h"

extern const struct source rebuilds_source;
