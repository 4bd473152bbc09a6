/* A tally sums time by id, such as a line or a function, and knows which id has most. */
#pragma once

#include "base/table.h"

/* It starts as all zero. */
struct tally {
    struct table sums;
    uint32_t leader;
    uint64_t most_ns;
};

void tally_add(struct tally *tally, uint32_t id, uint64_t ns);
void tally_done(struct tally *tally);

/* Returns the id with most time, or `otherwise` when no time was added. */
static inline uint32_t tally_leader(const struct tally *tally, uint32_t otherwise)
{
    return tally->most_ns ? tally->leader : otherwise;
}
