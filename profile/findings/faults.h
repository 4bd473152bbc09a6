/* These rules tell of a crash, and of what --check has found and could not check. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_crash, find_memory_errors, find_modified_inputs, find_api_off_thread, warn_about_unchecked;
