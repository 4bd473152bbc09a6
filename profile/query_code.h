/* The part of a query that walks stacks: time by function, line and module. */
#pragma once

#include "profile/query.h"

/* `cells` are in scope and have stacks. profile->modules must still be in the model's order. */
void query_code(struct profile *profile, struct model *model, const struct cell *const *cells, size_t count);
