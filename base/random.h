/* These random times only keep us out of step with a host that works in cycles, so they need no quality. */
#pragma once

#include <stdint.h>

/* Returns between a half and one and a half times `mean`, which must be below 2^48. */
static inline uint64_t random_around(uint64_t *state, uint64_t mean)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return mean / 2 + ((*state >> 48) * mean >> 16);
}
