/* This drives a run under the live view. */
#pragma once

#include "ui/cli/run.h"

/* Returns when the user has left the view and the outputs are written. A launched host may still run. */
void live_run(struct run *run);
