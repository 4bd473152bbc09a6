#include "tracer/sample/preempter.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "tracer/arch/cycles.h"
#include "tracer/os/priority.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The longer hold is time enough to wake the wait loop on an idle CPU. The host must not pay for a loop that
 * is late, which can ask again. */
#define LONG_HOLD (200 * MICROSECOND)
#define SHORT_HOLD (30 * MICROSECOND)

#define NEVER UINT64_MAX

enum {
    STACK_SIZE = 256 << 10
};

struct preempter {
    struct preempters *all;
    pthread_t thread;
    bool is_running;
    uint64_t requested;        /* Only the wait loop uses this. */
    _Atomic uint32_t revision; /* The thread sleeps on this, and it goes up after `due` has changed. */
    _Atomic uint64_t due, wakes_at;
    _Atomic uint64_t held_for, gave_up_on; /* Its last hold began and ended for these values of `due`. */
    _Atomic uint64_t measure_at, measure_every;
    _Atomic uint32_t speed; /* This is 0 once the wait loop has taken it. */
};

struct preempters {
    struct preempter **by_cpu; /* An item is NULL until its CPU is first asked for. */
    size_t count;
    int news;
    _Atomic enum loop_state loop;
    _Atomic bool are_ending;
};

/* Returns true if the time came, and false if the thread was woken. */
static bool sleep_until(struct preempter *preempter, uint32_t revision, uint64_t time)
{
    struct timespec deadline = clock_to_timespec(time);
    preempter->wakes_at = time;
    return syscall(SYS_futex, &preempter->revision, FUTEX_WAIT_BITSET_PRIVATE, revision,
                   time == NEVER ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY) != 0 &&
           errno == ETIMEDOUT;
}

static void wake(struct preempter *preempter)
{
    syscall(SYS_futex, &preempter->revision, FUTEX_WAKE_PRIVATE, 1);
}

/* The scheduler lets us preempt again once the host has run for as long as we did. Returns when that is. */
static uint64_t hold_cpu(struct preempter *preempter, uint64_t due)
{
    preempter->held_for = due;
    if (preempter->all->loop == LOOP_SLEEPS_FOR_PREEMPTER)
        eventfd_write(preempter->all->news, 1);
    uint64_t start = clock_now();
    while (preempter->due == due &&
           clock_now() - start < (preempter->all->loop == LOOP_IS_ELSEWHERE ? SHORT_HOLD : LONG_HOLD)) {
    }
    preempter->gave_up_on = due;
    uint64_t end = clock_now();
    return end + MIN(end - start, LONG_HOLD) + PREEMPTER_NAP;
}

/* It stops measuring when nobody takes the results. */
static void measure_speed(struct preempter *preempter)
{
    bool was_taken = !atomic_exchange(&preempter->speed, cycles_measure_speed());
    preempter->measure_at = was_taken ? clock_now() + preempter->measure_every : NEVER;
}

static void *run(void *argument)
{
    struct preempter *preempter = argument;
    prctl(PR_SET_NAME, "mextop-preempt");
    priority_raise();
    for (uint64_t random = clock_now(), rested_at = 0;;) {
        uint32_t revision = preempter->revision;
        uint64_t due = preempter->due,
                 earliest = MAX(clock_now(), rested_at) + random_around(&random, PREEMPTER_NAP);
        if (preempter->all->are_ending)
            return NULL;
        uint64_t hold_at = due == preempter->gave_up_on ? NEVER : MAX(due, earliest),
                 measure_at = preempter->measure_at;
        if (!sleep_until(preempter, revision, MIN(hold_at, measure_at)))
            continue;
        if (clock_now() >= measure_at)
            measure_speed(preempter);
        if (clock_now() >= hold_at && preempter->due == due)
            rested_at = hold_cpu(preempter, due);
    }
}

static struct preempter *start(struct preempters *all, size_t cpu)
{
    struct preempter *preempter = memory_zeroed(sizeof *preempter);
    *preempter = (struct preempter){.all = all, .requested = NEVER, .due = NEVER, .measure_at = NEVER};
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    AUTO_FREE cpu_set_t *only_cpu = memory_zeroed(size);
    CPU_SET_S(cpu, size, only_cpu);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    preempter->is_running = all->news >= 0 && pthread_attr_setaffinity_np(&attributes, size, only_cpu) == 0 &&
                            pthread_create(&preempter->thread, &attributes, run, preempter) == 0;
    pthread_attr_destroy(&attributes);
    return preempter;
}

struct preempters *preempters_new(void)
{
    struct preempters *preempters = memory_zeroed(sizeof *preempters);
    preempters->news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return preempters;
}

void preempters_free(struct preempters *preempters)
{
    preempters->are_ending = true;
    for (size_t cpu = 0; cpu < preempters->count; cpu++) {
        struct preempter *preempter = preempters->by_cpu[cpu];
        if (preempter && preempter->is_running) {
            preempter->revision++;
            wake(preempter);
            pthread_join(preempter->thread, NULL);
        }
        free(preempter);
    }
    free(preempters->by_cpu);
    file_close(&preempters->news);
    free(preempters);
}

bool preempters_can_run(struct preempters *preempters, int cpu)
{
    if (cpu < 0)
        return false;
    while (preempters->count <= (size_t)cpu)
        APPEND(preempters->by_cpu, preempters->count);
    preempters->by_cpu[cpu] = preempters->by_cpu[cpu] ?: start(preempters, (size_t)cpu);
    return preempters->by_cpu[cpu]->is_running;
}

void preempters_request(struct preempters *preempters, int cpu, uint64_t time)
{
    if (preempters_can_run(preempters, cpu))
        preempters->by_cpu[cpu]->requested = MIN(preempters->by_cpu[cpu]->requested, time);
}

void preempters_commit(struct preempters *preempters)
{
    for (size_t cpu = 0; cpu < preempters->count; cpu++) {
        struct preempter *preempter = preempters->by_cpu[cpu];
        if (!preempter)
            continue;
        if (preempter->requested != preempter->due) {
            preempter->due = preempter->requested;
            preempter->revision++;
            /* One that wakes early enough by itself finds the new time then, and the host is spared a switch.
             */
            if (preempter->requested < preempter->wakes_at)
                wake(preempter);
        }
        preempter->requested = NEVER;
    }
}

enum preemption preempters_state(const struct preempters *preempters, int cpu)
{
    const struct preempter *preempter = (size_t)cpu < preempters->count ? preempters->by_cpu[cpu] : NULL;
    if (!preempter || preempter->held_for != preempter->due)
        return PREEMPTION_IS_TO_COME;
    return preempter->gave_up_on == preempter->due ? PREEMPTION_WAS_MISSED : PREEMPTION_HOLDS;
}

uint32_t preempters_take_speed(struct preempters *preempters, int cpu, uint64_t interval)
{
    if (!preempters_can_run(preempters, cpu))
        return 0;
    struct preempter *preempter = preempters->by_cpu[cpu];
    preempter->measure_every = interval;
    uint32_t speed = atomic_exchange(&preempter->speed, 0);
    if (preempter->measure_at != NEVER)
        return speed;
    preempter->measure_at = clock_now();
    preempter->revision++;
    wake(preempter);
    return 0;
}

int preempters_news(const struct preempters *preempters)
{
    return preempters->news;
}

void preempters_tell(struct preempters *preempters, enum loop_state loop)
{
    preempters->loop = loop;
}
