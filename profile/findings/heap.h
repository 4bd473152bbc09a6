/* These rules report leaks, and explain why none may have been found. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_leaks, warn_about_unjudged_memory, warn_about_heap;
