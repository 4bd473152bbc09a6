/* This part of a profile says which process the time went to. */
#pragma once

#include "profile/query/profile_rows.h"

/* Adds the samples to their threads. `is_in_scope` has a place for each of the period's cells. */
void profile_sum_threads(struct profile *profile, const struct model *model, const struct period *period,
                         const bool *is_in_scope);

/* Sums the profile's threads into processes, and drops those of a host's helpers. */
void profile_sum_processes(struct profile *profile, struct model *model, const struct period *period);
