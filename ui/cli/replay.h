/* These are `mextop report` and `diff`. Each returns the exit status. */
#pragma once

#include "ui/cli/options.h"

int replay_report(const struct options *options);
int replay_diff(const struct options *options);
