/* This tests how the call agent tells the time from the cycle counter instead of the kernel's clock. */
#include "unit.h"

#include "base/clock.h"

#define AGENT_IS_PLAIN
#include "inject/calls/agent.c"
#include "inject/calls/readable.c"
#include "inject/calls/room.c"

static uint64_t kernel_ns;
static bool is_interrupted;

static int fake_clock(int which, struct kernel_time *time)
{
    (void)which;
    *time = (struct kernel_time){0, (int64_t)kernel_ns};
    if (is_interrupted) {
        for (uint64_t start = __builtin_ia32_rdtsc();
             __builtin_ia32_rdtsc() - start < ANCHOR_AT_START / 10;) {
        }
        kernel_ns += MILLISECOND;
    }
    return 0;
}

TEST(an_interrupted_reading_shifts_no_later_time)
{
    static struct control_page page = {.cycle_ns = 1};
    page.clock_gettime = (uintptr_t)fake_clock;
    agent_control = &page;
    for (int round = 0; round < 100; round++) {
        static struct channel_thread thread;
        thread.anchor_cycles = 0;
        is_interrupted = true;
        now(&thread, ANCHOR_AT_START);
        is_interrupted = false;
        assert_int_equal(now(&thread, ANCHOR_AT_END), kernel_ns);
    }
}

RUN_TESTS(cmocka_unit_test(an_interrupted_reading_shifts_no_later_time))
