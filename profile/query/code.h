/* This part of a profile says where in the code the time went. */
#pragma once

#include "profile/query/profile_rows.h"

/* Sums the profile's leaves into its frames, lines, functions and modules. */
void profile_sum_code(struct profile *profile, struct model *model);
