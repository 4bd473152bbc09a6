#include "tracer/arch/cycles.h"

#include "base/clock.h"
#include "base/file.h"

#include <string.h>

struct cycle_reading cycles_read(void)
{
    /* Keep the quickest of a few readings, since any one may be interrupted. */
    struct cycle_reading best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        uint64_t before = clock_now(), cycles = __builtin_ia32_rdtsc(), span = clock_now() - before;
        if (span < tightest) {
            tightest = span;
            best = (struct cycle_reading){cycles, before + span / 2};
        }
    }
    return best;
}

uint64_t cycles_length_since(struct cycle_reading earlier)
{
    AUTO_FREE char *source =
        file_read_whole("/sys/devices/system/clocksource/clocksource0/current_clocksource", NULL);
    struct cycle_reading now = cycles_read();
    if (!source || strcmp(source, "tsc\n") != 0 || now.cycles <= earlier.cycles ||
        now.ns - earlier.ns < MILLISECOND)
        return 0;
    return (uint64_t)((double)(now.ns - earlier.ns) / (double)(now.cycles - earlier.cycles) * 0x1p32);
}
