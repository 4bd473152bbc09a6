/* This records the GPU, the heap and the callers. */
#pragma once

#include "recording/recorder_state.h"

void recorder_add_extras(struct recorder *recorder, const struct model *model);
