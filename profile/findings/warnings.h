/* These rules warn where a figure is less exact than it seems, or is missing. */
#pragma once

#include "profile/findings/rule.h"

note_rule warn_if_empty, pass_on_warnings, warn_about_namesakes, warn_about_idle_patterns, warn_about_callers,
    warn_about_gpu, warn_about_samples, warn_about_entries, warn_about_missing_entries;
