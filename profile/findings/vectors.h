/* This rule finds hot loops that were built for less than the processor has. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_narrow_vectors;
