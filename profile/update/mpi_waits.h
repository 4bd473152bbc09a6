/* MPI waits for other ranks by spinning, so only the stack tells that a busy thread does no work. */
#pragma once

#include "profile/model/model.h"

/* `frames` has the innermost first. */
bool mpi_is_waiting(struct model *model, const struct event_frame *frames, size_t count);
