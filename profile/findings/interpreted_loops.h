/* This rule finds the script loops whose time goes into being interpreted, and not into their data. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_interpreted_loops;
