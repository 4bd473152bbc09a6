/* These rules are about ranks that have more work than others. */
#pragma once

#include "profile/findings/rule.h"

note_rule find_imbalance, warn_if_all_ranks_wait;
