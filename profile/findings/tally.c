#include "profile/findings/tally.h"

struct sum {
    uint32_t id; /* This is the key. */
    uint64_t ns;
};

void tally_add(struct tally *tally, uint32_t id, uint64_t ns)
{
    if (!tally->sums.row_size)
        table_init(&tally->sums, sizeof id, sizeof(struct sum));
    struct sum *sum = table_intern_row(&tally->sums, &id);
    sum->ns += ns;
    if (sum->ns > tally->most_ns) {
        tally->most_ns = sum->ns;
        tally->leader = id;
    }
}

void tally_done(struct tally *tally)
{
    table_done(&tally->sums);
}
