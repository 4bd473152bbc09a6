/* A run with the live view. */
#pragma once

#include "ui/cli/run.h"

/* Returns when the user has left the view, the outputs are written, and a launched host has ended. */
void live_run(struct run *run);
