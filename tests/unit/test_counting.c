/* These follow calls from the channel, through the call counters and their events, to the model's rows. */

#include "base/clock.h"
#include "base/memory.h"
#include "profile/query/profile.h"
#include "profile/update/update.h"
#include "tracer/target/call_counters.h"
#include "unit.h"
#include "wire/channel_calls.h"

#include <stdlib.h>
#include <string.h>

enum {
    TID = 77,
    STACK = 0x7000
};

struct bench {
    struct run_settings settings;
    struct model model;
    struct period period;
    struct profile profile;
    struct queue queue;
    struct call_counters counters;
    struct channel_thread *thread;
};

static void bench_init(struct bench *bench)
{
    memset(bench, 0, sizeof *bench);
    model_init(&bench->model, &bench->settings);
    queue_init(&bench->queue);
    assert_true(counters_open_channel(&bench->counters, -1));
    bench->counters.began = clock_now() - 100 * SECOND;
    bench->thread = channel_add_thread(bench->counters.channel, 0x1234, TID);
    static const struct entry fir = {.point.name = "fir", .id = 1};
    assert_int_equal(counters_index_of(&bench->counters, &fir), 0);
    queue_event_strings(&bench->queue,
                        (struct event){.type = EVENT_ENTRY, .entry = {.id = 1, .probe = PROBE_TRAP}},
                        (const char *[]){"fir", "mexFunction", ""}, 3);
}

static void bench_done(struct bench *bench)
{
    profile_done(&bench->profile);
    period_done(&bench->period);
    model_done(&bench->model);
    counters_done(&bench->counters);
}

static const struct entry_row *bench_report(struct bench *bench)
{
    counters_report_totals(&bench->counters, 1, &bench->queue);
    for (struct event event; counters_next_call(&bench->counters, &event);)
        queue_event(&bench->queue, event, NULL, 0);
    for (struct job *job = queue_take_all(&bench->queue, 0, 0).first, *next; job; job = next) {
        next = job->next;
        model_apply(&bench->model, (void *)job->payload, -1);
        free(job);
    }
    profile_done(&bench->profile);
    period_done(&bench->period);
    period_init(&bench->period, &bench->model, SPAN_WHOLE);
    profile_init(&bench->profile, &bench->model, &bench->period, (struct focus){0});
    return bench->profile.entries;
}

static void call_for(struct bench *bench, uint64_t duration)
{
    uint64_t start = bench->counters.began;
    channel_begin_call(bench->counters.channel, bench->thread, 0, STACK, start, 0);
    channel_return(bench->counters.channel, bench->thread, STACK, start + duration);
}

static void assert_within_2_percent(uint64_t estimate, uint64_t truth)
{
    assert_in_range(estimate, truth - truth / 50, truth + truth / 50);
}

TEST(percentiles_are_within_2_percent_and_the_rest_exact)
{
    for (int round = 0; round < 100; round++) {
        CLEANUP(bench_done) struct bench bench;
        bench_init(&bench);
        uint64_t durations[1000], total = 0;
        size_t count = 1 + next_random() % COUNT_OF(durations);
        for (size_t i = 0; i < count; i++) {
            total += durations[i] = 1 + (next_random() >> (30 + next_random() % (1U + (unsigned)round % 34)));
            call_for(&bench, durations[i]);
            if (next_random() % 300 == 0)
                bench_report(&bench);
        }
        memory_sort_numbers(durations, count);
        const struct entry_row *row = bench_report(&bench);
        assert_int_equal(row->calls, count);
        assert_int_equal(row->total_ns, total);
        assert_int_equal(row->min_ns, durations[0]);
        assert_int_equal(row->max_ns, durations[count - 1]);
        assert_int_equal(row->entry.slowest[0].duration_ns, durations[count - 1]);
        assert_within_2_percent(row->p50_ns, durations[(count * 50 + 99) / 100 - 1]);
        assert_within_2_percent(row->p99_ns, durations[(count * 99 + 99) / 100 - 1]);
    }
}

TEST(calls_past_the_depth_limit_are_counted_and_said_to_be_untimed)
{
    CLEANUP(bench_done) struct bench bench;
    bench_init(&bench);
    enum {
        DEPTH = CHANNEL_DEPTH + 10
    };
    uint64_t start = clock_now();
    for (uint64_t level = 0; level < DEPTH; level++)
        channel_begin_call(bench.counters.channel, bench.thread, 0, STACK - 16 * level, start, 0);
    assert_int_equal(bench_report(&bench)->open, CHANNEL_DEPTH);
    for (uint64_t level = DEPTH; level-- > 0;)
        channel_return(bench.counters.channel, bench.thread, STACK - 16 * level, start + 1000);
    const struct entry_row *row = bench_report(&bench);
    assert_int_equal(row->calls, DEPTH);
    assert_int_equal(row->open + row->errors, 0);
    assert_int_equal(row->total_ns, 1000);
    assert_non_null(strstr(bench.model.warnings[0], "counted but not timed"));
}

TEST(a_scribbled_channel_gives_a_warning_and_no_wild_number)
{
    for (int round = 0; round < 20; round++) {
        CLEANUP(bench_done) struct bench bench;
        bench_init(&bench);
        call_for(&bench, 5000);
        bench_report(&bench);
        uint64_t *words = (void *)bench.counters.channel;
        size_t end = offsetof(struct channel, totals[1]) / sizeof *words;
        for (size_t i = round % 2 ? end - 2000 : 0; i < end; i++)
            words[i] = round < 2 ? 0 : next_random() >> next_random() % 64;

        call_for(&bench, 7000);
        counters_newest_call(&bench.counters);
        counters_end_thread(&bench.counters, TID);
        const struct entry_row *row = bench_report(&bench);
        assert_int_equal(row->calls, 1);
        assert_int_equal(row->total_ns, 5000);
        assert_non_null(strstr(bench.model.warnings[0], "wrote over"));
    }
}

TEST(a_call_that_is_never_written_is_known_to_be_lost)
{
    CLEANUP(bench_done) struct bench bench;
    bench_init(&bench);
    bench_report(&bench);
    struct event call;
    bench.counters.channel->ring_head++;
    assert_false(counters_next_call(&bench.counters, &call));
    assert_false(bench.counters.has_lost_calls);

    bench.counters.blocked_since -= SECOND;
    assert_false(counters_next_call(&bench.counters, &call));
    assert_true(bench.counters.has_lost_calls);
}

RUN_TESTS(cmocka_unit_test(a_call_that_is_never_written_is_known_to_be_lost),
          cmocka_unit_test(percentiles_are_within_2_percent_and_the_rest_exact),
          cmocka_unit_test(calls_past_the_depth_limit_are_counted_and_said_to_be_untimed),
          cmocka_unit_test(a_scribbled_channel_gives_a_warning_and_no_wild_number))
