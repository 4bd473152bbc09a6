/* This records the stacks, with the names, sources and machine code of those that a query has met. */
#pragma once

#include "recording/recorder_state.h"

void recorder_add_code(struct recorder *recorder, struct model *model);
