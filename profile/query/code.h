/* The part of a query that says where in the code the time went. */
#pragma once

#include "profile/query/profile_rows.h"

/* From the profile's leaves, sums its frames, lines, functions and modules. */
void profile_sum_code(struct profile *profile, struct model *model);
