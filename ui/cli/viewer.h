/* This runs `mextop view`, and follows a job whose recordings still change. */
#pragma once

#include "ui/cli/options.h"

/* Returns mextop's exit status. */
int viewer_run(const struct options *options);
