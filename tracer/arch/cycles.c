#include "tracer/arch/cycles.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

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

uint32_t cycles_measure_speed(void)
{
    enum {
        TURNS = 600
    };
    uint64_t shortest = UINT64_MAX;
    /* The first round warms the caches, and either may be interrupted. */
    for (int round = 0; round < 2; round++) {
        uint64_t start = clock_now(), turns = TURNS;
        __asm__ volatile(".p2align 6\n"
                         "1: xor %0, %%r8\n xor %0, %%r9\n xor %0, %%r10\n xor %0, %%r11\n"
                         "add %0, %%rax\n add %0, %%rdx\n add %0, %%rsi\n add %0, %%rdi\n"
                         "not %%r8\n not %%r9\n not %%r10\n dec %0\n jnz 1b"
                         : "+c"(turns)
                         :
                         : "r8", "r9", "r10", "r11", "rax", "rdx", "rsi", "rdi", "cc");
        uint64_t elapsed = clock_now() - start;
        shortest = MIN(shortest, elapsed);
    }
    return (uint32_t)(TURNS * MICROSECOND / MAX(shortest, 1));
}
