/* GPU records and calls go in, and the sums must follow docs/gpu.md. Times are given in milliseconds. */
#include "tests/unit/unit.h"

#include "collect/gpu_join.h"
#include "tests/unit/made_up_run.h"

#define MS MILLISECOND

enum {
    OUTSIDE,
    FIR,
    SOLVE,
    MAIN = 10,
    WORKER,
    OTHER_CALLER
};

static struct {
    struct run_settings settings;
    struct model model;
    struct gpu_join *join;
    uint32_t calls;
} run;

static void end_run(void)
{
    if (!run.join)
        return;
    gpu_join_free(run.join);
    model_done(&run.model);
    memset(&run, 0, sizeof run);
}

static void begin_run(void)
{
    end_run();
    model_init(&run.model, &run.settings);
    run.join = gpu_join_new(&run.model, 1);
}

/* Reports a call and returns its id. A call whose `end` is 0 is still open. */
static uint64_t report_call(uint64_t id, uint32_t entry, uint64_t start, uint64_t end)
{
    gpu_join_add_call(run.join, &(struct event){end ? EVENT_CALL : EVENT_OPEN_CALL, .time = start * MS,
                                                .call = {entry, .id = id, end ? (end - start) * MS : 0}});
    return id;
}

static uint64_t call(uint32_t tid, uint32_t entry, uint64_t start, uint64_t end)
{
    return report_call((uint64_t)tid << 32 | ++run.calls, entry, start, end);
}

static void calls_known_until(uint64_t time)
{
    gpu_join_add_call(run.join, &(struct event){EVENT_CALLS_KNOWN, .time = time * MS});
}

static void record(const char *name, struct gpu_message message)
{
    message.start *= MS, message.end *= MS;
    gpu_join_add_record(run.join, &message, string_pool_add(&run.model.strings, name));
}

static void launch(uint32_t correlation, uint32_t tid, uint64_t start)
{
    record("cudaLaunchKernel",
           (struct gpu_message){GPU_API, .correlation = correlation, .tid = tid, .start = start, start + 1});
}

static void kernel(uint32_t correlation, uint64_t start, uint64_t end)
{
    record("scale", (struct gpu_message){GPU_KERNEL, .correlation = correlation, .start = start, end});
}

/* Settles the join at time 0, when no record has waited long yet. */
static void settle(void)
{
    gpu_join_settle(run.join, 0, false);
}

static void finish(void)
{
    gpu_join_settle(run.join, 0, true);
}

/* Adds up the first call and the later ones. `name` may be NULL for all. */
static struct gpu_sum total(enum gpu_sum_kind kind, uint32_t entry, const char *name)
{
    struct gpu_sum all = {0};
    for (size_t i = 0; i < run.model.gpu.sums.count; i++) {
        const struct gpu_sum *sum = table_row(&run.model.gpu.sums, i);
        if (sum->key.kind != kind || sum->key.entry != entry || (name && strcmp(sum->key.name, name) != 0))
            continue;
        all.count += sum->count, all.errors += sum->errors, all.ns += sum->ns, all.bytes += sum->bytes;
        all.live_bytes += sum->live_bytes, all.outlived_ns += sum->outlived_ns;
        all.geometry = sum->geometry, all.geometry_varies |= sum->geometry_varies;
    }
    return all;
}

static struct gpu_sum kernels_of(uint32_t entry)
{
    return total(SUM_KERNEL, entry, NULL);
}

TEST(work_belongs_to_the_call_that_issued_it_however_late_it_runs)
{
    begin_run();
    call(MAIN, FIR, 10, 20);
    call(MAIN, SOLVE, 30, 60);
    launch(1, MAIN, 11), kernel(1, 12, 15);
    launch(2, MAIN, 13), kernel(2, 15, 25);
    launch(3, MAIN, 15), kernel(3, 35, 55);
    finish();
    assert_int_equal(kernels_of(FIR).count, 3);
    assert_int_equal(kernels_of(FIR).ns, (3 + 10 + 20) * MS);
    assert_int_equal(kernels_of(FIR).outlived_ns, (0 + 5 + 20) * MS);
    assert_int_equal(kernels_of(SOLVE).count, 0);
    assert_int_equal(run.model.gpu.timeline.count, 3);
}

TEST(work_from_between_calls_is_outside)
{
    begin_run();
    call(MAIN, FIR, 10, 20);
    call(MAIN, FIR, 30, 40);
    launch(1, MAIN, 5), kernel(1, 12, 15);
    launch(2, MAIN, 25), kernel(2, 32, 35);
    launch(3, WORKER, 45), kernel(3, 46, 47);
    finish();
    assert_int_equal(kernels_of(OUTSIDE).count, 3);
    assert_int_equal(kernels_of(OUTSIDE).outlived_ns, 0);
    assert_int_equal(kernels_of(FIR).count, 0);
}

TEST(the_innermost_call_gets_the_work)
{
    begin_run();
    call(MAIN, SOLVE, 20, 30);
    call(MAIN, SOLVE, 40, 50);
    call(MAIN, FIR, 10, 60);
    const uint64_t moments[] = {15, 25, 35, 45, 55};
    for (uint32_t i = 0; i < COUNT_OF(moments); i++)
        launch(i + 1, MAIN, moments[i]), kernel(i + 1, 100, 100 + (1 << i));
    finish();
    assert_int_equal(kernels_of(FIR).ns, (1 + 4 + 16) * MS);
    assert_int_equal(kernels_of(SOLVE).ns, (2 + 8) * MS);
}

TEST(a_worker_serves_the_open_call_and_a_calling_thread_its_own)
{
    begin_run();
    call(MAIN, FIR, 10, 50);
    call(OTHER_CALLER, SOLVE, 20, 40);
    launch(1, WORKER, 15), kernel(1, 100, 101);
    launch(2, MAIN, 30), kernel(2, 100, 102);
    launch(3, OTHER_CALLER, 30), kernel(3, 100, 104);
    launch(4, OTHER_CALLER, 45), kernel(4, 100, 108);
    finish();
    assert_int_equal(kernels_of(FIR).ns, (1 + 2 + 8) * MS);
    assert_int_equal(kernels_of(SOLVE).ns, 4 * MS);
}

TEST(overlapping_work_is_busy_once)
{
    begin_run();
    call(MAIN, FIR, 10, 100);
    launch(1, MAIN, 11);
    kernel(1, 20, 30), kernel(1, 40, 50), kernel(1, 25, 45), kernel(1, 26, 27), kernel(1, 60, 65);
    finish();
    assert_int_equal(kernels_of(FIR).ns, (10 + 10 + 20 + 1 + 5) * MS);
    assert_int_equal(total(SUM_BUSY, FIR, NULL).ns, (30 + 5) * MS);
}

TEST(a_driver_call_inside_a_runtime_call_counts_once)
{
    const struct gpu_message outer = {GPU_API, .correlation = 1, .tid = MAIN, .result = 2, .start = 20, 30},
                             inner = {GPU_API,     .is_driver = true, .correlation = 2,
                                      .tid = MAIN, .result = 2,       .start = 22,
                                      28};
    for (int inner_first = 0; inner_first < 2; inner_first++) {
        begin_run();
        call(MAIN, FIR, 10, 100);
        record(inner_first ? "cuMemcpy" : "cudaMemcpy", inner_first ? inner : outer);
        record(inner_first ? "cudaMemcpy" : "cuMemcpy", inner_first ? outer : inner);
        record("cuCtxSynchronize", (struct gpu_message){GPU_API, .is_driver = true, .correlation = 3,
                                                        .tid = WORKER, .start = 23, 25});
        finish();
        assert_int_equal(total(SUM_API, FIR, "cuMemcpy").count, 0);
        assert_int_equal(total(SUM_API, FIR, NULL).count, 2);
        assert_int_equal(total(SUM_API, FIR, NULL).errors, 1);
        assert_int_equal(total(SUM_API, FIR, NULL).ns, (10 + 2) * MS);
    }
}

TEST(not_ready_is_no_error)
{
    begin_run();
    record("cudaStreamQuery",
           (struct gpu_message){GPU_API, .correlation = 1, .tid = MAIN, .result = 600, .start = 1, 2});
    finish();
    assert_int_equal(total(SUM_API, OUTSIDE, NULL).count, 1);
    assert_int_equal(total(SUM_API, OUTSIDE, NULL).errors, 0);
}

TEST(a_copy_is_found_by_its_runtime_call_too)
{
    begin_run();
    call(MAIN, FIR, 10, 20);
    launch(7, MAIN, 11);
    record("HtoD", (struct gpu_message){GPU_COPY, .correlation = 8, .other_correlation = 7, .start = 12, 14,
                                        .bytes = 4096});
    finish();
    assert_int_equal(total(SUM_COPY, FIR, "HtoD").bytes, 4096);
}

TEST(work_waits_for_its_issuer_and_is_unknown_without_one)
{
    begin_run();
    call(MAIN, FIR, 10, 20);
    calls_known_until(100);
    kernel(1, 12, 13), kernel(2, 14, 16);
    settle();
    assert_int_equal(kernels_of(FIR).count + kernels_of(UNKNOWN_ENTRY).count, 0);
    launch(1, MAIN, 11);
    settle();
    assert_int_equal(kernels_of(FIR).ns, 1 * MS);
    gpu_join_settle(run.join, clock_now() + 3600 * SECOND, false);
    assert_int_equal(kernels_of(UNKNOWN_ENTRY).ns, 2 * MS);
    kernel(3, 17, 18);
    finish();
    assert_int_equal(kernels_of(UNKNOWN_ENTRY).count, 2);
    assert_int_equal(kernels_of(FIR).count, 1);
}

TEST(records_wait_until_the_calls_of_their_time_are_known)
{
    begin_run();
    calls_known_until(5);
    launch(1, MAIN, 11), kernel(1, 12, 13);
    settle();
    assert_int_equal(run.model.gpu.sums.count, 0);
    call(MAIN, FIR, 10, 20);
    calls_known_until(30);
    settle();
    assert_int_equal(kernels_of(FIR).count, 1);
}

TEST(an_open_call_gets_its_work_and_may_end_before_that_does)
{
    begin_run();
    uint64_t id = call(MAIN, FIR, 10, 0);
    calls_known_until(20);
    launch(1, MAIN, 11), kernel(1, 12, 14);
    launch(2, MAIN, 13), kernel(2, 14, 50);
    settle();
    assert_int_equal(kernels_of(FIR).count, 1);
    assert_int_equal(kernels_of(FIR).outlived_ns, 0);
    report_call(id, FIR, 10, 30);
    calls_known_until(60);
    launch(3, MAIN, 40), kernel(3, 50, 51);
    settle();
    assert_int_equal(kernels_of(FIR).count, 2);
    assert_int_equal(kernels_of(FIR).outlived_ns, 20 * MS);
    assert_int_equal(kernels_of(OUTSIDE).count, 1);
}

TEST(a_call_that_was_listed_as_open_gets_no_work_after_its_end)
{
    begin_run();
    uint64_t id = call(MAIN, FIR, 10, 0);
    calls_known_until(20);
    report_call(id, FIR, 10, 30);
    launch(1, MAIN, 40), kernel(1, 41, 42);
    finish();
    assert_int_equal(kernels_of(OUTSIDE).count, 1);
}

TEST(work_from_a_time_of_lost_calls_is_unknown_and_not_outside)
{
    begin_run();
    call(MAIN, FIR, 10, 0);
    calls_known_until(20);
    call(MAIN, FIR, 50, 55);
    gpu_join_add_call(run.join,
                      &(struct event){EVENT_CALLS_KNOWN, .time = 70 * MS, .calls_known = {60 * MS}});
    const uint64_t outside[] = {5, 65}, lost[] = {12, 30, 57};
    uint32_t id = 0;
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        launch(++id, MAIN, outside[i]), kernel(id, 66, 67);
    for (size_t i = 0; i < COUNT_OF(lost); i++)
        launch(++id, MAIN, lost[i]), kernel(id, 66, 67);
    launch(++id, MAIN, 51), kernel(id, 66, 67);
    finish();
    assert_int_equal(kernels_of(OUTSIDE).count, COUNT_OF(outside));
    assert_int_equal(kernels_of(UNKNOWN_ENTRY).count, COUNT_OF(lost));
    assert_int_equal(kernels_of(FIR).count, 1);
}

TEST(the_first_call_is_kept_apart)
{
    begin_run();
    call(MAIN, FIR, 10, 50);
    call(MAIN, FIR, 60, 65);
    launch(1, MAIN, 11), kernel(1, 12, 13);
    launch(2, MAIN, 61), kernel(2, 62, 64);
    finish();
    assert_int_equal(total(SUM_CALL, FIR, NULL).ns, 40 * MS);
    uint64_t ns[2] = {0};
    for (size_t i = 0; i < run.model.gpu.sums.count; i++) {
        const struct gpu_sum *sum = table_row(&run.model.gpu.sums, i);
        ns[sum->key.in_first_call] += sum->key.kind == SUM_KERNEL ? sum->ns : 0;
    }
    assert_int_equal(ns[true], 1 * MS);
    assert_int_equal(ns[false], 2 * MS);
}

TEST(the_geometry_is_the_slowest_launchs)
{
    begin_run();
    launch(1, MAIN, 1);
    const uint32_t durations[] = {3, 9, 5};
    for (size_t i = 0; i < COUNT_OF(durations); i++)
        record("scale", (struct gpu_message){GPU_KERNEL, .correlation = 1, .start = 10, 10 + durations[i],
                                             .geometry.grid = {durations[i]}});
    finish();
    assert_int_equal(kernels_of(OUTSIDE).geometry.grid[0], 9);
    assert_true(kernels_of(OUTSIDE).geometry_varies);
}

TEST(untimed_work_is_counted_but_has_no_time)
{
    begin_run();
    call(MAIN, FIR, 10, 20);
    launch(1, MAIN, 11), kernel(1, 0, 0);
    finish();
    assert_int_equal(kernels_of(FIR).count, 1);
    assert_int_equal(kernels_of(FIR).ns, 0);
    assert_int_equal(run.model.gpu.untimed, 1);
    assert_int_equal(run.model.gpu.timeline.count, 0);
}

TEST(work_from_before_a_reset_is_left_out)
{
    begin_run();
    model_reset(&run.model, 15 * MS);
    call(MAIN, FIR, 10, 20);
    launch(1, MAIN, 11), kernel(1, 12, 13), kernel(1, 16, 18);
    finish();
    assert_int_equal(kernels_of(FIR).ns, 2 * MS);
    assert_int_equal(total(SUM_API, FIR, NULL).count, 0);
}

static void memory(enum gpu_message_kind kind, uint32_t correlation, uint64_t time, uint64_t address,
                   uint64_t bytes)
{
    record("", (struct gpu_message){kind, .correlation = correlation, .context = 1, .start = time, time,
                                    bytes, address});
}

TEST(memory_is_held_by_the_call_that_allocated_it)
{
    begin_run();
    call(MAIN, FIR, 10, 20);
    call(MAIN, SOLVE, 30, 40);
    launch(1, MAIN, 11), launch(2, MAIN, 31);
    /* The address is used twice, and its records come in reverse. */
    memory(GPU_ALLOCATION, 2, 33, 0x1000, 50);
    memory(GPU_RELEASE, 2, 32, 0x1000, 300);
    memory(GPU_ALLOCATION, 1, 12, 0x1000, 300);
    memory(GPU_ALLOCATION, 1, 13, 0x2000, 7);
    finish();
    assert_int_equal(total(SUM_MEMORY, FIR, NULL).bytes, 307);
    assert_int_equal(total(SUM_MEMORY, FIR, NULL).live_bytes, 7);
    assert_int_equal(total(SUM_MEMORY, SOLVE, NULL).live_bytes, 50);
    assert_int_equal(run.model.gpu.peak_bytes, 307);
    record("", (struct gpu_message){GPU_CONTEXT_GONE, .context = 2, .start = 50, 50});
    finish();
    assert_int_equal(total(SUM_MEMORY, SOLVE, NULL).live_bytes, 50);
    memory(GPU_CONTEXT_GONE, 0, 60, 0, 0);
    finish();
    assert_int_equal(total(SUM_MEMORY, FIR, NULL).live_bytes + total(SUM_MEMORY, SOLVE, NULL).live_bytes, 0);
}

/* Round n has a call from 100n + 10 to 100n + 50. Its records are numbered, so that they can be shuffled. */
enum {
    ROUNDS = 12,
    RECORDS_IN_ROUND = 7
};

static void send_numbered_record(uint32_t number)
{
    uint32_t round = number / RECORDS_IN_ROUND, id = 10 * round + 1;
    uint64_t time = 100 * (uint64_t)round;
    switch (number % RECORDS_IN_ROUND) {
    case 0:
        record("cudaLaunchKernel",
               (struct gpu_message){GPU_API, .correlation = id, .tid = round % 3 ? MAIN : WORKER,
                                    .start = time + 20, time + 26});
        break;
    case 1:
        record("cuLaunchKernel",
               (struct gpu_message){GPU_API, .is_driver = true, .correlation = id + 1,
                                    .tid = round % 3 ? MAIN : WORKER, .start = time + 21, time + 25});
        break;
    case 2:
        kernel(id, time + 30, time + 45);
        break;
    case 3:
        kernel(id + 1, time + 40, time + 70);
        break;
    case 4:
        memory(GPU_ALLOCATION, id, time + 22, 0x1000, 1000);
        break;
    case 5:
        memory(GPU_RELEASE, id, time + 80, 0x1000, 1000);
        break;
    default:
        kernel(id + 5, time + 31, time + 32);
        break;
    }
}

TEST(records_may_come_in_any_order)
{
    for (int shuffle = 0; shuffle < 200; shuffle++) {
        uint32_t order[ROUNDS * RECORDS_IN_ROUND] = {0};
        for (uint32_t i = 0; i < COUNT_OF(order); i++) {
            uint32_t other = (uint32_t)(next_random() % (i + 1));
            order[i] = order[other];
            order[other] = i;
        }
        begin_run();
        for (uint64_t sent = 0, round = 0; sent < COUNT_OF(order) || round < ROUNDS;) {
            uint64_t choice = next_random() % 10;
            if (choice == 0 && round < ROUNDS) {
                call(MAIN, round % 2 ? SOLVE : FIR, 100 * round + 10, 100 * round + 50);
                calls_known_until(100 * ++round);
            } else if (choice == 1) {
                settle();
            } else if (sent < COUNT_OF(order)) {
                send_numbered_record(order[sent++]);
            }
        }
        finish();
        const uint64_t calls = ROUNDS / 2;
        for (uint32_t entry = FIR; entry <= SOLVE; entry++) {
            assert_int_equal(kernels_of(entry).ns, calls * (15 + 30) * MS);
            assert_int_equal(kernels_of(entry).outlived_ns, calls * 20 * MS);
            assert_int_equal(total(SUM_BUSY, entry, NULL).ns, calls * 40 * MS);
            assert_int_equal(total(SUM_API, entry, NULL).count, calls);
            assert_int_equal(total(SUM_API, entry, NULL).ns, calls * 6 * MS);
            assert_int_equal(total(SUM_MEMORY, entry, NULL).bytes, calls * 1000);
            assert_int_equal(total(SUM_MEMORY, entry, NULL).live_bytes, 0);
        }
        assert_int_equal(kernels_of(UNKNOWN_ENTRY).count, ROUNDS);
        assert_int_equal(run.model.gpu.peak_bytes, 1000);
    }
}

RUN_TESTS(cmocka_unit_test(work_belongs_to_the_call_that_issued_it_however_late_it_runs),
          cmocka_unit_test(work_from_between_calls_is_outside),
          cmocka_unit_test(the_innermost_call_gets_the_work),
          cmocka_unit_test(a_worker_serves_the_open_call_and_a_calling_thread_its_own),
          cmocka_unit_test(overlapping_work_is_busy_once),
          cmocka_unit_test(a_driver_call_inside_a_runtime_call_counts_once),
          cmocka_unit_test(not_ready_is_no_error), cmocka_unit_test(a_copy_is_found_by_its_runtime_call_too),
          cmocka_unit_test(work_waits_for_its_issuer_and_is_unknown_without_one),
          cmocka_unit_test(records_wait_until_the_calls_of_their_time_are_known),
          cmocka_unit_test(an_open_call_gets_its_work_and_may_end_before_that_does),
          cmocka_unit_test(a_call_that_was_listed_as_open_gets_no_work_after_its_end),
          cmocka_unit_test(work_from_a_time_of_lost_calls_is_unknown_and_not_outside),
          cmocka_unit_test(the_first_call_is_kept_apart),
          cmocka_unit_test(the_geometry_is_the_slowest_launchs),
          cmocka_unit_test(untimed_work_is_counted_but_has_no_time),
          cmocka_unit_test(work_from_before_a_reset_is_left_out),
          cmocka_unit_test(memory_is_held_by_the_call_that_allocated_it),
          cmocka_unit_test(records_may_come_in_any_order))
