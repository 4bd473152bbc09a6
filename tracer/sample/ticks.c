#include "tracer/sample/ticks.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"

#include <string.h>

/* With this many samples, an entry's shares are good to about one point. */
enum {
    ENOUGH_SAMPLES = 2000
};

#define RELAXED_PERIOD (10 * MILLISECOND)

/* A change of rate moves up to half a period from one entry to the next. Keeping each rate this long makes
 * that a thousandth of the run. */
#define STEADY_FOR (3 * SECOND)

/* Almost every job runs a little script between its calls, which would take hours to get enough samples. So a
 * script asks for the full rate only once it has run this long with no call. */
#define SCRIPT_ALONE_FOR (100 * MILLISECOND)

struct entry_samples {
    uint32_t entry, samples;
};

static void plan_from(struct ticks *ticks, size_t first, uint64_t after)
{
    for (size_t i = first; i < TICKS_PLANNED; i++)
        after = ticks->upcoming[i] = after + random_around(&ticks->random, ticks->period);
}

/* The ticks that are planned already stay as they are, unless the rate has gone up a lot. */
static void choose_period(struct ticks *ticks, uint64_t now)
{
    bool is_slow = ticks->is_relaxed || now > ticks->last_work + STEADY_FOR;
    uint64_t before = ticks->period;
    ticks->period = MAX(MAX(ticks->asked_period, ticks->least_period), is_slow ? RELAXED_PERIOD : 0);
    if (ticks->period < before / 2)
        plan_from(ticks, 0, now);
}

void ticks_init(struct ticks *ticks, unsigned rate_hz, bool is_adaptive, uint64_t now)
{
    *ticks = (struct ticks){.upcoming = {UINT64_MAX},
                            .previous = now,
                            .latest = now,
                            .is_adaptive = is_adaptive,
                            .last_work = now,
                            .random = now};
    table_init(&ticks->entry_samples, sizeof(uint32_t), sizeof(struct entry_samples));
    ticks->period = ticks->asked_period = rate_hz ? SECOND / rate_hz : 0;
    if (rate_hz)
        plan_from(ticks, 0, now);
}

void ticks_done(struct ticks *ticks)
{
    table_done(&ticks->entry_samples);
}

void ticks_advance(struct ticks *ticks, uint64_t now)
{
    ticks->previous = ticks->latest;
    while (ticks->upcoming[0] <= now) {
        ticks->latest = ticks->upcoming[0];
        memmove(ticks->upcoming, ticks->upcoming + 1, (TICKS_PLANNED - 1) * sizeof *ticks->upcoming);
        plan_from(ticks, TICKS_PLANNED - 1, ticks->upcoming[TICKS_PLANNED - 2]);
    }
    choose_period(ticks, now);
}

void ticks_note_sample(struct ticks *ticks, uint32_t entry, uint64_t now)
{
    ticks->last_in_entry = entry ? now : ticks->last_in_entry;
    struct entry_samples *counted = table_intern_row(&ticks->entry_samples, &entry);
    if (counted->samples < ENOUGH_SAMPLES) {
        counted->samples++;
        ticks_hurry(ticks, now);
    }
    ticks->is_relaxed = ticks->is_adaptive && now > ticks->full_rate_until;
}

void ticks_note_script_sample(struct ticks *ticks, uint64_t now)
{
    if (now > ticks->last_in_entry + SCRIPT_ALONE_FOR)
        ticks_note_sample(ticks, 0, now);
}

void ticks_hurry(struct ticks *ticks, uint64_t now)
{
    ticks->is_relaxed = false;
    ticks->full_rate_until = now + STEADY_FOR;
    ticks->last_work = now;
    choose_period(ticks, now);
}

void ticks_reset(struct ticks *ticks, uint64_t now)
{
    table_done(&ticks->entry_samples);
    ticks_hurry(ticks, now);
}
