/* A made-up thread works and sleeps in a known pattern, and the weights of its samples must add up to that.
 */
#include "tests/unit/unit.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/sample/ticks.h"
#include "tracer/target/time_account.h"

#include <math.h>

#define PERIOD (2 * MILLISECOND)
#define STEP (10 * MICROSECOND)

/* Each cycle has two halves of work and then a sleep. */
struct pattern {
    uint64_t half_ns, sleep_ns;
    unsigned missed_percent; /* This many of the looks that would find it running are never made. */
};

struct sums {
    double halves[2], waiting, written_off, true_cpu, true_waiting;
};

static struct sums simulate(struct pattern pattern)
{
    struct sums sums = {0};
    struct time_account account = {0};
    struct thread_times growth = {0};
    account_resume(&account, 1);
    for (uint64_t now = STEP, tick = PERIOD; now < 100 * SECOND; now += STEP) {
        uint64_t at = now % (2 * pattern.half_ns + pattern.sleep_ns), half = at / pattern.half_ns;
        *(half < 2 ? &sums.true_cpu : &sums.true_waiting) += STEP;
        growth.cpu_ns += half < 2 ? STEP : 0;
        growth.runs += !at;
        if (now < tick)
            continue;
        tick += PERIOD / 2 + next_random() % PERIOD;
        if (half < 2 && next_random() % 100 < pattern.missed_percent)
            continue;
        struct look look = {now, PERIOD, half < 2 ? THREAD_RUNNING : THREAD_BLOCKED, growth, false};
        *(half < 2 ? &sums.halves[half] : &sums.waiting) += (double)account_weigh(&account, &look).ns;
        sums.written_off += (double)account_write_off(&account, PERIOD);
        growth = (struct thread_times){0};
    }
    return sums;
}

static void expect_near(double value, double wanted, double tolerance)
{
    if (fabs(value - wanted) > tolerance)
        print_error("%g is not within %g of %g\n", value, tolerance, wanted);
    assert_true(fabs(value - wanted) <= tolerance);
}

TEST(both_halves_of_a_burst_get_their_time)
{
    const uint64_t halves[] = {100, 500, 1000, 1500, 3000, 20000}, sleeps[] = {0, 300, 5000};
    for (size_t i = 0; i < COUNT_OF(halves) * COUNT_OF(sleeps); i++) {
        struct sums sums =
            simulate((struct pattern){halves[i / 3] * MICROSECOND, sleeps[i % 3] * MICROSECOND, 0});
        double cpu = sums.halves[0] + sums.halves[1];
        expect_near(cpu / sums.true_cpu, 1, 0.01);
        expect_near(sums.halves[0] / cpu, 0.5, 0.03);
        expect_near(sums.waiting, sums.true_waiting, 0.01 * (sums.true_cpu + sums.true_waiting));
    }
}

TEST(missed_looks_are_made_up_for)
{
    struct sums sums = simulate((struct pattern){500 * MICROSECOND, 3 * MILLISECOND, 50});
    expect_near((sums.halves[0] + sums.halves[1]) / sums.true_cpu, 1, 0.01);
    expect_near(sums.waiting / sums.true_waiting, 1, 0.01);
}

TEST(time_that_no_sample_meets_is_written_off)
{
    struct sums sums = simulate((struct pattern){500 * MICROSECOND, 3 * MILLISECOND, 100});
    expect_near(sums.written_off / sums.true_cpu, 1, 0.01);
}

TEST(skipped_looks_on_a_crowded_cpu_stand_for_cpu_time_alone)
{
    struct time_account account = {.last_look = SECOND, .last_reading = SECOND, .state = THREAD_RUNNING};
    account_skip(&account, SECOND + 3 * PERIOD);
    struct look in_call = {SECOND + 4 * PERIOD, PERIOD, THREAD_RUNNING, {PERIOD, 3 * PERIOD, 2}, false},
                between_calls = {SECOND + 5 * PERIOD, PERIOD, THREAD_RUNNING, {PERIOD, 0, 1}, true};
    assert_int_equal(account_weigh(&account, &in_call).ns, PERIOD / 4);
    assert_int_equal(account_weigh(&account, &between_calls).ns, PERIOD + 3 * PERIOD / 4);
    assert_int_equal(account.cpu_owed_ns, 0);
}

TEST(a_thread_that_ran_all_along_loses_nothing_to_a_tick_that_was_passed_over)
{
    struct time_account account = {.last_look = SECOND, .last_reading = SECOND, .state = THREAD_RUNNING};
    account_pass_over(&account, SECOND + PERIOD);
    struct look look = {SECOND + 2 * PERIOD, PERIOD, THREAD_RUNNING, {2 * PERIOD, 0, 1}, false};
    assert_int_equal(account_weigh(&account, &look).ns, 2 * PERIOD);
}

/* Returns how many ticks there were. */
static unsigned sample_for(struct ticks *ticks, uint64_t ns, uint32_t entry)
{
    unsigned count = 0;
    for (uint64_t end = ticks->latest + ns; ticks->upcoming[0] < end; count++) {
        ticks->last_work = ticks->upcoming[0];
        ticks_advance(ticks, ticks->upcoming[0]);
        ticks_note_sample(ticks, entry, ticks->latest);
    }
    return count;
}

TEST(the_rate_falls_to_100_and_rises_for_a_new_entry_or_a_reset)
{
    CLEANUP(ticks_done) struct ticks ticks;
    ticks_init(&ticks, 500, true, SECOND);
    assert_in_range(sample_for(&ticks, 6 * SECOND, 1), 2900, 3100);
    sample_for(&ticks, 2 * SECOND, 1);
    assert_in_range(sample_for(&ticks, 10 * SECOND, 1), 950, 1050);
    assert_in_range(sample_for(&ticks, SECOND, 2), 470, 530);
    sample_for(&ticks, 4 * SECOND, 1);
    assert_in_range(sample_for(&ticks, 10 * SECOND, 1), 950, 1050);
    ticks_reset(&ticks, ticks.latest);
    assert_in_range(sample_for(&ticks, 6 * SECOND, 1), 2900, 3100);
}

TEST(a_rate_that_was_asked_for_stays)
{
    CLEANUP(ticks_done) struct ticks ticks;
    ticks_init(&ticks, 500, false, SECOND);
    assert_in_range(sample_for(&ticks, 60 * SECOND, 1), 29700, 30300);
}

RUN_TESTS(cmocka_unit_test(both_halves_of_a_burst_get_their_time),
          cmocka_unit_test(missed_looks_are_made_up_for),
          cmocka_unit_test(time_that_no_sample_meets_is_written_off),
          cmocka_unit_test(skipped_looks_on_a_crowded_cpu_stand_for_cpu_time_alone),
          cmocka_unit_test(the_rate_falls_to_100_and_rises_for_a_new_entry_or_a_reset),
          cmocka_unit_test(a_thread_that_ran_all_along_loses_nothing_to_a_tick_that_was_passed_over),
          cmocka_unit_test(a_rate_that_was_asked_for_stays))
