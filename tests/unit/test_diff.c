/* Two made-up runs are compared, and the rows must follow "Comparing" in docs/recordings.md. */
#include "tests/unit/unit.h"

#include "profile/query/diff.h"
#include "tests/unit/made_up_run.h"
#include "ui/diff_grids.h"

#include <stdlib.h>
#include <string.h>

#define MS MILLISECOND

static struct side {
    struct run_settings settings;
    struct model model;
    struct period period;
    struct profile profile;
    uint64_t last_address;
} sides[2];

static struct diff diff;

static void end_runs(void)
{
    diff_done(&diff);
    for (struct side *side = sides; side < sides + 2 && side->model.settings; side++) {
        profile_done(&side->profile);
        period_done(&side->period);
        model_done(&side->model);
    }
    memset(sides, 0, sizeof sides);
}

static void begin_runs(void)
{
    end_runs();
    for (struct side *side = sides; side < sides + 2; side++) {
        side->settings.rate_hz = 1000;
        model_init(&side->model, &side->settings);
    }
}

/* Adds a module with one entry. Returns the id of both. */
static uint32_t load(int side, const char *path, const char *entry)
{
    struct model *model = &sides[side].model;
    uint32_t id = (uint32_t)model->modules.count + 1;
    send_module(model, id, path, true);
    send_entry(model, id, id, entry, PROBE_JUMP);
    return id;
}

static void calls(int side, uint32_t entry, int64_t count, uint64_t each_ns)
{
    struct event_bucket bucket = {latency_bucket(each_ns), (uint64_t)count};
    int64_t ns = count * (int64_t)each_ns;
    send_event(&sides[side].model,
               (struct event){EVENT_TOTALS, .totals = {entry, count, .total_ns = ns, ns, each_ns, each_ns}},
               &bucket, sizeof bucket);
}

/* Each sample weighs a millisecond. */
static void samples(int side, uint32_t module, const char *function, const char *file, int count)
{
    struct model *model = &sides[side].model;
    struct event_frame frame = {++sides[side].last_address, module, FRAME_NATIVE};
    name_address(model, frame, function, file, 1);
    while (count--)
        send_event(model, (struct event){EVENT_SAMPLE, .sample = {module, SAMPLE_FROM_HOST, .weight_ns = MS}},
                   &frame, sizeof frame);
}

static void compare(void)
{
    for (struct side *side = sides; side < sides + 2; side++) {
        period_init(&side->period, &side->model, SPAN_WHOLE);
        profile_init(&side->profile, &side->model, &side->period, (struct focus){0});
    }
    diff_init(&diff, (struct diff_side[]){{&sides[BEFORE].model, &sides[BEFORE].profile, NULL},
                                          {&sides[AFTER].model, &sides[AFTER].profile, NULL}});
}

static void begin_runs_of_fir(void)
{
    begin_runs();
    load(BEFORE, "/a/fir.mex", "fir");
    load(AFTER, "/a/fir.mex", "fir");
}

static void expect_row(const struct diff_row *row, const char *name, const char *module, uint64_t before_ms,
                       uint64_t after_ms)
{
    assert_string_equal(row->name, name);
    assert_string_equal(row->module, module);
    assert_int_equal(row->ns[BEFORE], before_ms * MS);
    assert_int_equal(row->ns[AFTER], after_ms * MS);
}

static void expect_words(const struct diff_row *row, const char *total, const char *per_call)
{
    AUTO_FREE struct shown_change *shown = diff_show(row, 1, &sides[AFTER].model.strings);
    assert_string_equal(shown->change, total);
    assert_string_equal(shown->per_call_change, per_call);
}

TEST(rows_match_by_name_and_module_and_the_largest_change_is_first)
{
    begin_runs();
    uint32_t a = load(BEFORE, "/x/a.mex", "a"), b = load(BEFORE, "/x/b.mex", "b");
    samples(BEFORE, a, "work", "a.c", 100), samples(BEFORE, b, "work", "b.c", 200);
    samples(BEFORE, a, "old", "a.c", 30);
    b = load(AFTER, "/y/b.mex", "b"), a = load(AFTER, "/y/a.mex", "a");
    samples(AFTER, a, "work", "a.c", 400), samples(AFTER, b, "work", "b.c", 190);
    samples(AFTER, a, "fresh", "a.c", 50);
    compare();
    assert_int_equal(diff.function_count, 4);
    expect_row(&diff.functions[0], "work", "a.mex", 100, 400);
    expect_row(&diff.functions[1], "fresh", "a.mex", 0, 50);
    expect_row(&diff.functions[2], "old", "a.mex", 30, 0);
    expect_row(&diff.functions[3], "work", "b.mex", 200, 190);
    expect_words(&diff.functions[0], "4.0x slower", "");
    expect_words(&diff.functions[1], "new", "");
    expect_words(&diff.functions[2], "gone", "");
    expect_words(&diff.functions[3], "~ -5.0%", "");
    assert_false(diff.functions[0].is_sum);
}

TEST(a_renamed_module_matches_by_name_alone)
{
    begin_runs();
    calls(BEFORE, load(BEFORE, "/x/cpp_1.so", "fit"), 2, 50 * MS);
    calls(AFTER, load(AFTER, "/x/cpp_2.so", "fit"), 2, 10 * MS);
    samples(BEFORE, 1, "work", "fit.cpp", 100), samples(AFTER, 1, "work", "fit.cpp", 20);
    compare();
    assert_int_equal(diff.entry_count, 1);
    assert_int_equal(diff.function_count, 1);
    expect_row(diff.entries, "fit", "cpp_2.so", 100, 20);
    expect_row(diff.functions, "work", "cpp_2.so", 100, 20);
}

TEST(an_ambiguous_renaming_is_not_guessed)
{
    begin_runs();
    calls(BEFORE, load(BEFORE, "/x/a.so", "fit"), 1, 30 * MS);
    calls(BEFORE, load(BEFORE, "/x/b.so", "fit"), 1, 20 * MS);
    calls(AFTER, load(AFTER, "/x/c.so", "fit"), 1, 10 * MS);
    compare();
    assert_int_equal(diff.entry_count, 3);
    expect_row(&diff.entries[0], "fit", "a.so", 30, 0);
    expect_row(&diff.entries[1], "fit", "b.so", 20, 0);
    expect_row(&diff.entries[2], "fit", "c.so", 0, 10);
}

TEST(builds_are_summed_and_not_marked)
{
    begin_runs_of_fir();
    uint32_t rebuilt = load(BEFORE, "/a/fir.mex", "fir");
    calls(BEFORE, 1, 2, 30 * MS), calls(BEFORE, rebuilt, 4, 15 * MS), calls(AFTER, 1, 6, 5 * MS);
    samples(BEFORE, 1, "work", "fir.c", 60), samples(BEFORE, rebuilt, "work", "fir.c", 60);
    samples(AFTER, 1, "work", "fir.c", 30);
    compare();
    assert_int_equal(diff.entry_count + diff.function_count, 2);
    expect_row(diff.entries, "fir", "fir.mex", 120, 30);
    expect_row(diff.functions, "work", "fir.mex", 120, 30);
    assert_int_equal(diff.entries->calls[BEFORE], 6);
    assert_int_equal(diff.entries->per_call_ns[BEFORE], 20 * MS);
    assert_false(diff.entries->is_sum || diff.functions->is_sum);
}

TEST(namesakes_from_different_files_are_summed_and_marked)
{
    begin_runs_of_fir();
    calls(BEFORE, 1, 1, 10 * MS), calls(BEFORE, load(BEFORE, "/b/fir.mex", "fir"), 1, 20 * MS);
    samples(AFTER, 1, "helper", "one.c", 10), samples(AFTER, 1, "helper", "two.c", 20);
    compare();
    assert_int_equal(diff.entry_count + diff.function_count, 2);
    expect_row(diff.entries, "fir", "fir.mex", 30, 0);
    expect_row(diff.functions, "helper", "fir.mex", 0, 30);
    assert_true(diff.entries->is_sum && diff.functions->is_sum);
}

static bool is_noise_in_function(int before, int after)
{
    begin_runs_of_fir();
    samples(BEFORE, 1, "work", "fir.c", before), samples(AFTER, 1, "work", "fir.c", after);
    compare();
    return diff.functions->is_noise;
}

/* The difference of two counts has the square root of their sum as its deviation. */
TEST(a_functions_noise_is_three_deviations_of_its_samples)
{
    assert_true(is_noise_in_function(100, 147)); /* Three deviations are 47.1 here. */
    assert_false(is_noise_in_function(100, 148));
    assert_true(is_noise_in_function(8, 0));
    assert_false(is_noise_in_function(10, 0));
    for (int round = 0; round < 100; round++) {
        int before = 1 + (int)(next_random() % 300), after = before + (int)(next_random() % 120);
        int excess = (after - before) * (after - before) - 9 * (before + after);
        if (excess < 0 || excess > 9 * (before + after) / 2) {
            assert_int_equal(is_noise_in_function(before, after), excess < 0);
            assert_int_equal(is_noise_in_function(after, before), excess < 0);
        }
    }
}

TEST(no_number_of_samples_makes_the_machines_drift_a_change)
{
    assert_true(is_noise_in_function(20000, 21500));
    assert_false(is_noise_in_function(20000, 22500));
}

/* An entry runs as ten calls. Its CPU's speed is measured at every tenth sample, unless that is 0. */
struct stint {
    uint64_t wall_ms, cpu_ms;
    uint32_t speed, wobble;
};

static const struct diff_row *compare_stints(struct stint before, struct stint after)
{
    begin_runs_of_fir();
    for (int side = BEFORE; side <= AFTER; side++) {
        struct stint stint = side == BEFORE ? before : after;
        struct event_frame frame = {1, 1, FRAME_NATIVE};
        name_address(&sides[side].model, frame, "work", "fir.c", 1);
        calls(side, 1, 10, stint.wall_ms * MS / 10);
        for (uint64_t i = 0; i < stint.cpu_ms; i++) {
            uint32_t speed = i % 10 ? 0 : i % 20 ? stint.speed + stint.wobble : stint.speed - stint.wobble;
            send_event(&sides[side].model,
                       (struct event){EVENT_SAMPLE,
                                      .sample = {1, SAMPLE_FROM_HOST, .weight_ns = MS, .speed = speed}},
                       &frame, sizeof frame);
        }
    }
    compare();
    return diff.entries;
}

static bool is_noise_in_entry(uint64_t before_ms, uint64_t after_ms, uint32_t speed, uint32_t wobble)
{
    struct stint before = {before_ms, before_ms, speed, wobble}, after = {after_ms, after_ms, speed, wobble};
    bool is_noise = compare_stints(before, after)->is_noise;
    assert_int_equal(diff.entries->per_call_is_noise, is_noise);
    assert_int_equal(compare_stints(after, before)->is_noise, is_noise);
    return is_noise;
}

TEST(a_fifth_of_a_second_is_a_change_on_any_machine_that_keeps_its_speed)
{
    for (uint32_t wobble = 0; wobble <= 200; wobble += 50) {
        assert_false(is_noise_in_entry(1000, 1200, 600, wobble));
        assert_false(is_noise_in_entry(1000, 800, 600, wobble));
    }
    assert_false(is_noise_in_entry(1000, 1200, 0, 0));
}

TEST(a_steady_machine_and_a_long_entry_show_smaller_changes)
{
    assert_true(is_noise_in_entry(1000, 1050, 600, 0));
    assert_false(is_noise_in_entry(1000, 1080, 600, 0));
    assert_true(is_noise_in_entry(1000, 1080, 600, 150));
    assert_true(is_noise_in_entry(1000, 1080, 0, 0));
    assert_true(is_noise_in_entry(10, 14, 600, 0));
    assert_false(is_noise_in_entry(10, 20, 600, 0));
}

TEST(a_slower_cpu_explains_a_longer_time_but_not_a_shorter_one)
{
    const struct stint before = {1000, 1000, 600, 0};
    const struct diff_row *row = compare_stints(before, (struct stint){1500, 1500, 400, 0});
    assert_true(row->is_noise && row->cpu_is_noise && diff.functions->is_noise);
    AUTO_FREE char *warning = diff_word_speed(row, 1, "b");
    assert_non_null(strstr(warning, "33% slower during fir in b"));
    assert_true(compare_stints(before, (struct stint){1000, 1000, 400, 0})->is_noise);
    assert_false(compare_stints(before, (struct stint){2500, 2500, 400, 0})->is_noise);
    assert_false(compare_stints(before, (struct stint){800, 800, 400, 0})->is_noise);
    assert_null(diff_word_speed(compare_stints(before, before), 1, "b"));
    const struct stint unsteady = {1000, 1000, 600, 120};
    AUTO_FREE char *doubt = diff_word_speed(compare_stints(unsteady, unsteady), 1, "b");
    assert_non_null(strstr(doubt, "varied by about 20%"));
}

TEST(time_with_no_cpu_is_no_change_and_gets_a_warning)
{
    const struct diff_row *row =
        compare_stints((struct stint){1000, 1000, 600, 0}, (struct stint){2100, 700, 600, 0});
    assert_true(row->is_noise && !row->cpu_is_noise);
    AUTO_FREE struct shown_change *shown = diff_show(row, 1, &sides[AFTER].model.strings);
    assert_string_equal(shown->cpu_change, "-30.0%");
    assert_null(diff_word_shortage(row, 1, &diff.runs[BEFORE], BEFORE, "a"));
    AUTO_FREE char *warning = diff_word_shortage(row, 1, &diff.runs[AFTER], AFTER, "b");
    assert_non_null(strstr(warning, "b was short of CPUs: for up to 66%"));
}

TEST(with_other_numbers_of_calls_only_a_call_is_faster)
{
    for (int count = 5; count <= 10; count += 5) {
        begin_runs_of_fir();
        calls(BEFORE, 1, 10, 40 * MS), calls(AFTER, 1, count, 20 * MS);
        samples(BEFORE, 1, "work", "fir.c", 400), samples(AFTER, 1, "work", "fir.c", count * 20);
        compare();
        expect_words(diff.entries, count == 10 ? "2.0x faster" : "4.0x less", "2.0x faster");
        expect_words(diff.functions, count == 10 ? "2.0x faster" : "4.0x less", "");
    }
}

TEST(a_run_that_was_not_sampled_has_no_functions_to_compare)
{
    begin_runs_of_fir();
    sides[AFTER].settings.rate_hz = 0;
    calls(BEFORE, 1, 1, 40 * MS), calls(AFTER, 1, 1, 20 * MS);
    samples(BEFORE, 1, "work", "fir.c", 40);
    compare();
    assert_int_equal(diff.entry_count, 1);
    assert_int_equal(diff.function_count, 0);
}

TEST(an_entry_with_no_probe_has_no_time_for_a_call)
{
    begin_runs_of_fir();
    calls(BEFORE, 1, 4, 10 * MS);
    send_entry(&sides[AFTER].model, 1, 1, "fir", PROBE_NONE);
    compare();
    AUTO_FREE struct shown_change *shown = diff_show(diff.entries, 1, &sides[AFTER].model.strings);
    assert_string_equal(shown->calls, "4 -> ?");
    assert_string_equal(shown->per_call_change, "not counted");
}

TEST(two_builds_are_compared_call_for_call)
{
    begin_runs_of_fir();
    struct side *side = &sides[AFTER];
    uint32_t rebuilt = load(AFTER, "/a/fir.mex", "fir");
    calls(AFTER, 1, 2, 100 * MS), samples(AFTER, 1, "work", "fir.c", 200);
    calls(AFTER, rebuilt, 8, 25 * MS), samples(AFTER, rebuilt, "work", "fir.c", 200);
    period_init(&side->period, &side->model, SPAN_WHOLE);
    CLEANUP(profile_done) struct profile earlier;
    CLEANUP(profile_done) struct profile later;
    profile_init(&earlier, &side->model, &side->period, (struct focus){.entry = 1});
    profile_init(&later, &side->model, &side->period, (struct focus){.entry = rebuilt});
    const struct entry_row *before = profile_entry(&earlier, 1), *after = profile_entry(&later, rebuilt);
    diff_init(&diff, (struct diff_side[]){{&side->model, &earlier, before}, {&side->model, &later, after}});
    assert_int_equal(diff.function_count, 1);
    expect_row(diff.functions, "work", "fir.mex", 100, 25);
    expect_words(diff.functions, "4.0x faster", "");
    struct diff_row pair = diff_of_entries(noise_conditions_of(&later), before, after);
    expect_words(&pair, "~ +0.0%", "4.0x faster");
}

TEST(gpu_work_matches_by_name_and_entry)
{
    struct gpu_row before[] = {{.sum = {.key.name = "scale", .count = 4, .ns = 80 * MS}, .entry_name = "fir"},
                               {.sum = {.key.name = "scale", .count = 1, .ns = 5 * MS}}},
                   after[] = {{.sum = {.key.name = "scale", .count = 1, .ns = 6 * MS}},
                              {.sum = {.key.name = "scale", .count = 2, .ns = 20 * MS}, .entry_name = "fir"}};
    size_t count;
    AUTO_FREE struct diff_row *rows = diff_of_gpu((struct gpu_list[]){{before, 2}, {after, 2}}, &count);
    assert_int_equal(count, 2);
    expect_row(&rows[0], "scale", "fir", 80, 20);
    expect_row(&rows[1], "scale", "", 5, 6);
    assert_int_equal(rows->per_call_ns[BEFORE], 20 * MS);
    assert_int_equal(rows->per_call_ns[AFTER], 10 * MS);
}

TEST(the_heap_is_compared_by_function_whatever_the_line)
{
    struct heap_row before[] =
        {{.counts = {1, 100, 1, 100}, .function_name = "work", .module_name = "fir.mex", .line = 10},
         {.counts = {2, 50, 0, 0}, .function_name = "work", .module_name = "fir.mex", .line = 11}},
                    after = {.counts = {7, 900, 1, 30},
                             .function_name = "work",
                             .module_name = "fir.mex",
                             .line = 40};
    size_t count;
    AUTO_FREE struct diff_row *rows = diff_of_heap((struct heap_profile[]){{before, 2}, {&after, 1}}, &count);
    assert_int_equal(count, 1);
    assert_memory_equal(rows->ns, ((uint64_t[]){150, 900}), sizeof rows->ns);
    assert_memory_equal(rows->per_call_ns, ((uint64_t[]){100, 30}), sizeof rows->per_call_ns);
    assert_memory_equal(rows->calls, ((uint64_t[]){3, 7}), sizeof rows->calls);
}

RUN_TESTS(cmocka_unit_test(rows_match_by_name_and_module_and_the_largest_change_is_first),
          cmocka_unit_test(a_renamed_module_matches_by_name_alone),
          cmocka_unit_test(an_ambiguous_renaming_is_not_guessed),
          cmocka_unit_test(builds_are_summed_and_not_marked),
          cmocka_unit_test(namesakes_from_different_files_are_summed_and_marked),
          cmocka_unit_test(a_functions_noise_is_three_deviations_of_its_samples),
          cmocka_unit_test(no_number_of_samples_makes_the_machines_drift_a_change),
          cmocka_unit_test(a_fifth_of_a_second_is_a_change_on_any_machine_that_keeps_its_speed),
          cmocka_unit_test(a_steady_machine_and_a_long_entry_show_smaller_changes),
          cmocka_unit_test(a_slower_cpu_explains_a_longer_time_but_not_a_shorter_one),
          cmocka_unit_test(time_with_no_cpu_is_no_change_and_gets_a_warning),
          cmocka_unit_test(with_other_numbers_of_calls_only_a_call_is_faster),
          cmocka_unit_test(a_run_that_was_not_sampled_has_no_functions_to_compare),
          cmocka_unit_test(an_entry_with_no_probe_has_no_time_for_a_call),
          cmocka_unit_test(two_builds_are_compared_call_for_call),
          cmocka_unit_test(gpu_work_matches_by_name_and_entry),
          cmocka_unit_test(the_heap_is_compared_by_function_whatever_the_line))
