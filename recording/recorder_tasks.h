/* This records the tasks, and the part that each process or thread has in the sums. */
#pragma once

#include "recording/recorder_state.h"

void recorder_add_tasks(struct recorder *recorder, const struct model *model, bool finished);
