/* These rules find time that is lost between the script and the native code. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_tiny_calls, find_host_copies, find_argument_copies, find_callbacks;
