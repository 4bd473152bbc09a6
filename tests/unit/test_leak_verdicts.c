/* A stand-in for the agent fills a heap table, and the scan must reach the verdicts that docs/heap.md
 * describes. */
#include "tests/unit/unit.h"

#include "collect/heap_scan.h"
#include "tests/unit/made_up_run.h"

#include <sys/mman.h>

enum {
    EXTENSION = 1,
    LIBC = 2,
    SIZE = 100,
    MOST_CALLS = 2000
};

static struct {
    struct run_settings settings;
    struct model model;
    struct shared_tables *tables;
    struct heap_scan scan;
    uint64_t call; /* This is the key of the call or pause that is under way. */
} run;

static void end_run(void)
{
    if (!run.tables)
        return;
    munmap(run.tables, sizeof *run.tables);
    heap_scan_done(&run.scan);
    model_done(&run.model);
    memset(&run, 0, sizeof run);
}

static uint64_t frame_at(uint32_t module, uint64_t address)
{
    return (uint64_t)module << HEAP_ADDRESS_BITS | address;
}

/* The site calls the allocator from a line of `file`, which is inlined at a line of the user's. Either may be
 * missing. */
static uint16_t add_site(const char *allocator, const char *file, unsigned users_line)
{
    uint16_t index = (uint16_t)run.tables->heap.site_count++;
    uint64_t address = 16 * (uint64_t)(index + 1);
    name_address(&run.model, (struct event_frame){address, LIBC, FRAME_NATIVE}, allocator, NULL, 0);
    name_address(&run.model, (struct event_frame){address, EXTENSION, FRAME_NATIVE}, "helper", file, 1);
    name_address(&run.model, (struct event_frame){address + 1, EXTENSION, FRAME_NATIVE}, "work",
                 users_line ? "/nowhere/work.cpp" : NULL, users_line);
    run.tables->heap.sites[index] = (struct heap_site){
        .entry = 1,
        .frame_count = 3,
        .frames = {frame_at(LIBC, address), frame_at(EXTENSION, address), frame_at(EXTENSION, address + 1)}};
    return index;
}

/* Begins a run in which site 0 calls malloc, in the one entry of a loaded extension. */
static void begin_run_of(const char *path)
{
    end_run();
    run.settings.heap = true;
    model_init(&run.model, &run.settings);
    send_module(&run.model, EXTENSION, path, true);
    send_module(&run.model, LIBC, "/lib/libc.so.6", false);
    send_entry(&run.model, 1, EXTENSION, "work", PROBE_JUMP);
    run.tables = mmap(NULL, sizeof *run.tables, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(run.tables != MAP_FAILED);
    run.tables->entries[0].id = 1;
    run.tables->modules[0].sorted[run.tables->modules[0].count++].id = EXTENSION;
    add_site("malloc", NULL, 10);
}

static void begin_run(void)
{
    begin_run_of("/nowhere/work.mex");
}

static void unload(void)
{
    run.tables->epoch++;
}

static void begin_call(void)
{
    run.tables->open_calls[0][0] = run.call = CALL_KEY(0, ++run.tables->entries[0].calls);
}

static void end_call(bool fails)
{
    for (unsigned probe = 0; fails; probe++) {
        uint64_t *slot = &run.tables->heap.failed_calls[heap_failure_slot(run.call, probe)];
        fails = *slot;
        *slot = *slot ?: run.call;
    }
    run.tables->open_calls[0][0] = 0;
}

static struct heap_block *allocate(uint16_t index)
{
    struct heap_table *heap = &run.tables->heap;
    struct heap_site *site = &heap->sites[index];
    site->first_call = site->first_call ?: run.call;
    site->last_call = run.call;
    site->allocations++, site->live_allocations++;
    site->bytes += SIZE, site->live_bytes += SIZE;
    struct heap_block *block = &heap->blocks[++heap->block_count];
    *block = (struct heap_block){
        .address = 16 * (uint64_t)heap->block_count, .size = SIZE, .call = run.call, .site = index};
    return block;
}

static void release(struct heap_block *block)
{
    struct heap_site *site = &run.tables->heap.sites[block->site];
    site->live_allocations--, site->live_bytes -= SIZE;
    site->longest_stay = MAX(site->longest_stay, CALL_NUMBER(run.call) - CALL_NUMBER(block->call));
    block->address = 0;
}

/* Each letter is a call: k keeps a block, t frees its block again, and . allocates nothing. A capital does
 * the same and fails, as does !. */
static void make_calls(const char *letters)
{
    for (; *letters; letters++) {
        begin_call();
        if (strchr("kK", *letters))
            allocate(0);
        if (strchr("tT", *letters))
            release(allocate(0));
        end_call(strchr("KT!", *letters));
    }
}

static void repeat_calls(unsigned count, const char *letters)
{
    while (count--)
        make_calls(letters);
}

static const struct heap_sum *scan(uint16_t site)
{
    run.scan.block_count = run.tables->heap.block_count + 1;
    heap_scan_run(&run.scan, run.tables, &run.model, false);
    assert_int_equal(run.model.heap.count, run.tables->heap.site_count);
    return &run.model.heap.sums[site];
}

static void expect(const char *calls, enum heap_verdict verdict, uint64_t leaked_blocks)
{
    begin_run();
    make_calls(calls);
    const struct heap_sum *sum = scan(0);
    if (sum->verdict != verdict)
        print_error("The calls were %s.\n", calls);
    assert_int_equal(sum->verdict, verdict);
    assert_int_equal(sum->counts.leaked_bytes, leaked_blocks * SIZE);
    assert_int_equal(sum->counts.growth_bytes, leaked_blocks * SIZE / strlen(calls));
}

TEST(nothing_live_is_freed)
{
    expect("tttt", HEAP_FREED, 0);
    expect("tTtT", HEAP_FREED, 0);
}

TEST(it_takes_three_calls_to_grow)
{
    expect("k", HEAP_CACHE, 0);
    expect("kk", HEAP_CACHE, 0);
    expect("k......k", HEAP_CACHE, 0);
    expect("kkk", HEAP_GROWS, 3);
    expect("k.k.k.k.", HEAP_GROWS, 4);
    expect("ktktktkt", HEAP_GROWS, 4);

    begin_run();
    for (int call = 0; call < 2; call++) {
        begin_call();
        for (int block = 0; block < 50; block++)
            allocate(0);
        end_call(false);
    }
    assert_int_equal(scan(0)->verdict, HEAP_CACHE);
}

TEST(growth_must_reach_the_later_half)
{
    expect("kkk...", HEAP_SETTLED, 0);
    expect("kk.k..", HEAP_GROWS, 3);
    expect("kkkkk.....", HEAP_SETTLED, 0);
    expect(".......kkk", HEAP_GROWS, 3);
}

TEST(early_growth_counts_if_it_spans_a_hundred_calls_and_a_tenth)
{
    static const struct {
        unsigned growing, all;
        enum heap_verdict verdict;
    } cases[] = {{99, 500, HEAP_SETTLED},
                 {101, 500, HEAP_GROWS},
                 {199, MOST_CALLS, HEAP_SETTLED},
                 {201, MOST_CALLS, HEAP_GROWS}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_run();
        repeat_calls(cases[i].growing, "k");
        repeat_calls(cases[i].all - cases[i].growing, ".");
        assert_int_equal(scan(0)->verdict, cases[i].verdict);
    }
}

TEST(blocks_that_only_failed_calls_keep_are_lost_on_error)
{
    expect("tK", HEAP_LOST_ON_ERROR, 1);
    expect("Kt", HEAP_LOST_ON_ERROR, 1);
    expect("tKtKtK", HEAP_LOST_ON_ERROR, 3);
    expect("KK", HEAP_LOST_ON_ERROR, 2);
    expect("kKkKkK", HEAP_GROWS, 6);
}

TEST(what_is_set_up_once_in_a_call_that_fails_is_a_cache)
{
    expect("K...", HEAP_CACHE, 0);
    expect("!!K..", HEAP_CACHE, 0);
    expect("!.K..", HEAP_CACHE, 0);
    expect("K", HEAP_CACHE, 0);
    expect(".K.T.T", HEAP_CACHE, 0);
    expect(".T.K", HEAP_LOST_ON_ERROR, 1);
}

TEST(an_open_call_is_not_judged)
{
    begin_run();
    make_calls("tt");
    begin_call();
    allocate(0);
    assert_int_equal(scan(0)->verdict, HEAP_IN_USE);

    begin_run();
    make_calls("kk");
    begin_call();
    allocate(0);
    assert_int_equal(scan(0)->verdict, HEAP_CACHE);
    end_call(false);
    assert_int_equal(scan(0)->verdict, HEAP_GROWS);
    begin_call();
    allocate(0);
    const struct heap_counts *counts = &scan(0)->counts;
    assert_int_equal(counts->live_bytes, 4 * SIZE);
    assert_int_equal(counts->leaked_bytes, 3 * SIZE);
    assert_int_equal(counts->growth_bytes, SIZE);
}

/* Each call allocates a block, and frees the one from `stay` calls before, unless that is among the first
 * `kept`. */
static enum heap_verdict verdict_on_ring(unsigned calls, unsigned stay, unsigned kept, bool fail)
{
    begin_run();
    for (unsigned call = 1; call <= calls; call++) {
        begin_call();
        struct heap_block *block = allocate(0);
        if (call > stay + kept)
            release(block - stay);
        end_call(fail);
    }
    return scan(0)->verdict;
}

TEST(what_frees_as_it_goes_is_a_cache)
{
    assert_int_equal(verdict_on_ring(50, 1, 0, false), HEAP_CACHE);
    assert_int_equal(verdict_on_ring(50, 10, 0, false), HEAP_CACHE);
    assert_int_equal(verdict_on_ring(50, 1, 0, true), HEAP_CACHE);
    assert_int_equal(verdict_on_ring(50, 10, 0, true), HEAP_CACHE);

    /* A quarter of 40 blocks is 10. */
    assert_int_equal(verdict_on_ring(40, 30, 0, false), HEAP_CACHE);
    assert_int_equal(verdict_on_ring(40, 31, 0, false), HEAP_GROWS);

    /* The first block stays, so the live ones span all the calls. */
    assert_int_equal(verdict_on_ring(21, 10, 1, false), HEAP_CACHE);
    assert_int_equal(verdict_on_ring(23, 10, 1, false), HEAP_GROWS);
}

TEST(a_table_that_has_filled_is_settled_though_its_newest_block_is_replaced)
{
    assert_int_equal(verdict_on_ring(40, 1, 5, false), HEAP_SETTLED);
}

TEST(unloading_changes_only_what_is_no_leak)
{
    static const struct {
        const char *calls;
        enum heap_verdict verdict;
    } cases[] = {{"k", HEAP_UNLOADED},
                 {"kkk...", HEAP_UNLOADED},
                 {"kkk", HEAP_GROWS},
                 {"tK", HEAP_LOST_ON_ERROR},
                 {"tt", HEAP_FREED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin_run();
        make_calls(cases[i].calls);
        unload();
        assert_int_equal(scan(0)->verdict, cases[i].verdict);
    }
}

TEST(no_leak_is_claimed_once_events_are_dropped)
{
    const char *const leaks[] = {"kkkk", "tKtK"};
    for (size_t i = 0; i < COUNT_OF(leaks); i++) {
        begin_run();
        make_calls(leaks[i]);
        run.tables->heap.lost = 7;
        assert_true(scan(0)->verdict < HEAP_LOST_ON_ERROR);
        assert_int_equal(scan(0)->counts.leaked_bytes, 0);
        assert_int_equal(run.model.heap.lost, 7);
    }
}

TEST(what_the_host_frees_is_no_leak)
{
    begin_run();
    for (int call = 0; call < 5; call++) {
        begin_call();
        allocate(0)->is_hosts = true;
        end_call(false);
    }
    run.tables->heap.sites[0].live_allocations = run.tables->heap.sites[0].live_bytes = 0;
    assert_int_equal(scan(0)->verdict, HEAP_FREED);
}

TEST(each_pause_counts_as_a_call)
{
    begin_run();
    run.tables->heap.sites[0].entry = 0;
    for (int pause = 1; pause <= 3; pause++) {
        make_calls(".....");
        run.call = ++run.tables->pauses;
        allocate(0);
        assert_int_equal(scan(0)->verdict, pause < 3 ? HEAP_CACHE : HEAP_GROWS);
    }
    assert_int_equal(scan(0)->entry, 0);
    assert_int_equal(scan(0)->counts.growth_bytes, SIZE);
}

static void keep_a_block_at_every_site(void)
{
    for (int call = 0; call < 4; call++) {
        begin_call();
        for (uint16_t site = 0; site < run.tables->heap.site_count; site++)
            allocate(site);
        end_call(false);
    }
}

TEST(arrays_are_handed_over_unless_their_line_leaks_something_else)
{
    static const char header[] = "/usr/include/octave-7.3.0/octave/Array.h";
    begin_run_of("/nowhere/work.oct");
    uint16_t returned = add_site("operator new(unsigned long)", header, 20),
             lost = add_site("operator new(unsigned long)", header, 10);
    keep_a_block_at_every_site();
    assert_int_equal(scan(0)->verdict, HEAP_GROWS);
    assert_int_equal(scan(lost)->verdict, HEAP_GROWS);
    assert_int_equal(scan(returned)->verdict, HEAP_HANDED_OVER);
    assert_int_equal(scan(returned)->counts.leaked_bytes, 0);
}

TEST(with_no_lines_all_from_new_is_handed_over_until_the_unloading)
{
    for (int is_oct = 0; is_oct < 2; is_oct++) {
        begin_run_of(is_oct ? "/nowhere/work.oct" : "/nowhere/work.mex");
        uint16_t by_new = add_site("operator new(unsigned long)", NULL, 0),
                 by_malloc = add_site("malloc", NULL, 0);
        keep_a_block_at_every_site();
        assert_int_equal(scan(by_new)->verdict, is_oct ? HEAP_HANDED_OVER : HEAP_GROWS);
        assert_int_equal(scan(by_malloc)->verdict, HEAP_GROWS);
        unload();
        assert_int_equal(scan(by_new)->verdict, HEAP_GROWS);
    }
}

/* The agent uses freed places again, so blocks lie in any order. */
TEST(the_order_of_blocks_does_not_matter)
{
    for (int round = 0; round < 100; round++) {
        begin_run();
        struct heap_table *heap = &run.tables->heap;
        uint64_t calls = 1 + next_random() % 30, last_keeping = 1 + next_random() % calls;
        for (uint64_t call = 1; call <= calls; call++) {
            begin_call();
            struct heap_block *block = allocate(0);
            if (call > last_keeping + 1)
                release(block - 1);
            end_call(next_random() % 8 == 0);
        }
        struct heap_sum in_order = *scan(0);
        for (uint32_t i = heap->block_count; i > 1; i--) {
            struct heap_block *other = &heap->blocks[1 + next_random() % i], block = *other;
            *other = heap->blocks[i];
            heap->blocks[i] = block;
        }
        assert_memory_equal(scan(0), &in_order, sizeof in_order);
    }
}

RUN_TESTS(cmocka_unit_test(nothing_live_is_freed), cmocka_unit_test(it_takes_three_calls_to_grow),
          cmocka_unit_test(growth_must_reach_the_later_half),
          cmocka_unit_test(early_growth_counts_if_it_spans_a_hundred_calls_and_a_tenth),
          cmocka_unit_test(blocks_that_only_failed_calls_keep_are_lost_on_error),
          cmocka_unit_test(what_is_set_up_once_in_a_call_that_fails_is_a_cache),
          cmocka_unit_test(an_open_call_is_not_judged), cmocka_unit_test(what_frees_as_it_goes_is_a_cache),
          cmocka_unit_test(a_table_that_has_filled_is_settled_though_its_newest_block_is_replaced),
          cmocka_unit_test(unloading_changes_only_what_is_no_leak),
          cmocka_unit_test(no_leak_is_claimed_once_events_are_dropped),
          cmocka_unit_test(what_the_host_frees_is_no_leak), cmocka_unit_test(each_pause_counts_as_a_call),
          cmocka_unit_test(arrays_are_handed_over_unless_their_line_leaks_something_else),
          cmocka_unit_test(with_no_lines_all_from_new_is_handed_over_until_the_unloading),
          cmocka_unit_test(the_order_of_blocks_does_not_matter))
