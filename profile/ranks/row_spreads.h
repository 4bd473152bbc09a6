/* This gives a profile's entries, functions and script lines their spreads. */
#pragma once

#include "profile/query/profile_rows.h"

/* The profile's ranks must be known, and its entries still be in the period's order. */
void profile_add_spreads(struct profile *profile, const struct model *model);
