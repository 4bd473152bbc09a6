/* This gives a sample its second stack, in which script frames stand in for the interpreter's native ones. */
#pragma once

#include "profile/model/model.h"

/* Sets the key's script stack, and the flag that says whose code was running. */
void script_samples_add(struct model *model, const struct event *sample, struct cell_key *key);
