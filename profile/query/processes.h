/* This part of a profile says which process the time went to. */
#pragma once

#include "profile/query/profile_rows.h"

/* Sums the profile's threads into processes, and drops those of a host's helpers. */
void profile_sum_processes(struct profile *profile, struct model *model, const struct period *period);
