/* The ticks are the moments at which threads are looked at. Shares are true only if those moments do not
 * depend on what the host is doing, so they are random, planned ahead, and change their rate rarely. */
#pragma once

#include "base/table.h"

#include <stdbool.h>

enum {
    TICKS_PLANNED = 4
};

struct ticks {
    uint64_t upcoming[TICKS_PLANNED];
    uint64_t previous, latest; /* The last two ticks that were acted on fell due at these times. */
    uint64_t period, asked_period;
    uint64_t least_period; /* The number of threads allows no shorter one. */
    bool is_adaptive;
    bool is_relaxed;            /* Every entry that has run lately has samples enough. */
    uint64_t full_rate_until;   /* Some entry that needs samples has run until shortly before this. */
    uint64_t last_work;         /* A thread was last seen running, or inside a call, at this time. */
    struct table entry_samples; /* This counts the samples of each entry. */
    uint64_t random;
    uint64_t last_in_entry; /* The latest sample of a call was taken then. */
};

/* With a rate of 0, no tick ever falls due. */
void ticks_init(struct ticks *ticks, unsigned rate_hz, bool is_adaptive, uint64_t now);
void ticks_done(struct ticks *ticks);

/* Passes over every tick up to `now`, and plans as many more. */
void ticks_advance(struct ticks *ticks, uint64_t now);

/* Counts a sample of an entry. Code in scope that belongs to no entry counts as entry 0. */
void ticks_note_sample(struct ticks *ticks, uint32_t entry, uint64_t now);
void ticks_note_script_sample(struct ticks *ticks, uint64_t now);

/* Returns to the full rate for a while, since there may be something new to see. */
void ticks_hurry(struct ticks *ticks, uint64_t now);

/* Forgets how many samples each entry has. */
void ticks_reset(struct ticks *ticks, uint64_t now);
