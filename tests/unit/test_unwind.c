/* A child is stopped at many moments, and our walks of its stack must find what unmodified libunwind-ptrace
 * does. */
#include "tests/unit/unit.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/os/stop.h"
#include "tracer/sample/unwind.h"
#include "tracer/target/address_space.h"

#include <alloca.h>
#include <libunwind-ptrace.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile double sink;

static int compare_slowly(const void *a, const void *b)
{
    sink += pow(1.1, *(const int *)a % 7);
    return COMPARE(*(const int *)a, *(const int *)b);
}

static void sort_in_handler(int signal)
{
    int numbers[300];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = (int)(next_random() % 1000) + signal;
    qsort(numbers, COUNT_OF(numbers), sizeof *numbers, compare_slowly);
}

/* With both a large alignment and a variable size, the compiler describes the frame by an expression. */
APART static void realigned(size_t size)
{
    _Alignas(64) volatile char aligned[64];
    volatile char *variable = alloca(size);
    variable[0] = aligned[0] = 1;
    if (size % 2)
        raise(SIGUSR1);
    else
        sort_in_handler(0);
    sink += variable[0] + aligned[0];
}

APART static void descend(unsigned depth)
{
    if (depth)
        descend(depth - 1);
    else
        realigned(16 + next_random() % 5000);
    sink++;
}

static pid_t start_child(void)
{
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGUSR1, sort_in_handler);
        for (descend(1), close(ready[1]);;)
            descend(next_random() % 30);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &(char){0}, 1), 0);
    close(ready[0]);
    assert_true(stop_seize(child));
    return child;
}

/* The child's own signals are passed on for a while, so that it is sometimes stopped in its handler. */
static void stop_somewhere(pid_t child)
{
    struct stop stop;
    for (unsigned turns = next_random() % 3; turns--;) {
        usleep(next_random() % 200);
        if (stop_peek(child, &stop))
            stop_resume(child, stop.kind == STOP_SIGNAL ? stop.value : 0);
    }
    usleep(next_random() % 100);
    stop_request(child);
    assert_true(stop_await(child, 60 * SECOND, &stop));
}

static size_t walk_with_stock_accessors(unw_addr_space_t space, void *context, struct native_frame *frames)
{
    unw_cursor_t cursor;
    size_t count = 0;
    assert_int_equal(unw_init_remote(&cursor, space, context), 0);
    do {
        unw_get_reg(&cursor, UNW_REG_IP, &frames[count].pc);
        unw_get_reg(&cursor, UNW_REG_SP, &frames[count].sp);
    } while (++count < MOST_FRAMES && unw_step(&cursor) > 0);
    return count;
}

/* Returns whether the stack has a signal frame. */
static bool expect_same_walk(struct unwinder *unwinder, struct stack_view view,
                             const struct native_frame *expected, size_t count)
{
    static struct native_stack stack;
    bool has_signal_frame = false;
    unwinder_walk(unwinder, &view, &stack);
    assert_false(stack.truncated || stack.repaired);
    assert_int_equal(stack.count, count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(stack.frames[i].pc + (i && !stack.frames[i].interrupted), expected[i].pc);
        assert_int_equal(stack.frames[i].sp, expected[i].sp);
        has_signal_frame |= stack.frames[i].interrupted;
    }
    return has_signal_frame;
}

TEST(a_copy_and_a_stopped_thread_unwind_as_with_libunwind_ptrace)
{
    pid_t child = start_child();
    struct queue queue;
    queue_init(&queue);
    CLEANUP(module_registry_done) struct module_registry registry;
    const struct tracer_options options = {0};
    module_registry_init(&registry, &options);
    CLEANUP(maps_done) struct maps maps;
    assert_true(maps_read(&maps, child));
    struct address_space *space = address_space_new(child);
    address_space_scan(space, &registry, child, &maps, &queue);
    struct unwinder *unwinder = unwinder_new();
    unw_addr_space_t stock = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(stock, UNW_CACHE_GLOBAL);
    void *context = _UPT_create(child);

    /* It goes on until both kinds of stack have been met often. */
    for (int counts[2] = {0}; MIN(counts[0], counts[1]) < 100;) {
        static struct native_frame expected[MOST_FRAMES];
        static uint8_t copy[1 << 20];
        stop_somewhere(child);
        size_t count = walk_with_stock_accessors(stock, context, expected);
        struct stack_view view = {
            .layout = space->layout, .end = procfs_main_stack_top(child), .tid = child, .memory = -1};
        assert_true(arch_get_registers(child, &view.registers));
        view.is_read_by_ptrace = true;
        counts[expect_same_walk(unwinder, view, expected, count)]++;
        view.is_read_by_ptrace = false;
        expect_same_walk(unwinder, view, expected, count);
        view.copy = copy;
        view.copy_start = arch_sp(&view.registers) - ARCH_RED_ZONE;
        view.copy_size = remote_read_quickly(child, -1, view.copy_start, copy,
                                             MIN(sizeof copy, view.end - view.copy_start));
        expect_same_walk(unwinder, view, expected, count);
        struct stop stop;
        assert_true(stop_peek(child, &stop));
        stop_resume(child, stop.kind == STOP_SIGNAL ? stop.value : 0);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    _UPT_destroy(context);
    unw_destroy_addr_space(stock);
    unwinder_free(unwinder);
    address_space_release(space);
}

RUN_TESTS(cmocka_unit_test(a_copy_and_a_stopped_thread_unwind_as_with_libunwind_ptrace))
