/* These rules find time that goes into getting memory, and into giving it back. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_growth_by_copy, find_gc_pressure, find_page_faults;
