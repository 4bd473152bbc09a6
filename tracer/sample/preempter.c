#include "tracer/sample/preempter.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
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

/* Being woken by the wait loop preempts the host at a biased point, so the host must run on for a while. */
#define MEAN_NAP (200 * MICROSECOND)

/* This is time enough to wake the wait loop on an idle CPU. The host must not pay for a loop that is busy. */
#define LONGEST_HOLD (200 * MICROSECOND)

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
    _Atomic uint64_t held_for; /* While the CPU is held, this is the `due` that it is held for. */
};

struct preempters {
    struct preempter **by_cpu; /* An item is NULL until its CPU is first asked for. */
    size_t count;
    int news;
    _Atomic bool is_polling, are_ending;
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

static void hold_cpu(struct preempter *preempter, uint64_t due)
{
    preempter->held_for = due;
    if (!preempter->all->is_polling)
        eventfd_write(preempter->all->news, 1);
    for (uint64_t end = clock_now() + LONGEST_HOLD; preempter->due == due && clock_now() < end;) {
    }
    preempter->held_for = 0;
}

static void *run(void *argument)
{
    struct preempter *preempter = argument;
    prctl(PR_SET_NAME, "mextop-preempt");
    priority_raise();
    for (uint64_t random = clock_now(), last_held_for = NEVER, nap = MEAN_NAP;;) {
        uint32_t revision = preempter->revision;
        uint64_t due = preempter->due;
        if (preempter->all->are_ending)
            return NULL;
        /* After a hold that the wait loop has missed, it tries again ever more rarely. */
        nap = due == last_held_for ? MIN(4 * nap, SECOND) : MEAN_NAP;
        uint64_t earliest = clock_now() + random_around(&random, nap);
        if (sleep_until(preempter, revision, MAX(due, earliest)) && preempter->due == due)
            hold_cpu(preempter, last_held_for = due);
    }
}

static struct preempter *start(struct preempters *all, size_t cpu)
{
    struct preempter *preempter = memory_zeroed(sizeof *preempter);
    *preempter = (struct preempter){.all = all, .requested = NEVER, .due = NEVER};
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

bool preempters_hold(const struct preempters *preempters, int cpu)
{
    const struct preempter *preempter = (size_t)cpu < preempters->count ? preempters->by_cpu[cpu] : NULL;
    return preempter && preempter->held_for == preempter->due;
}

int preempters_news(const struct preempters *preempters)
{
    return preempters->news;
}

void preempters_set_polling(struct preempters *preempters, bool is_polling)
{
    preempters->is_polling = is_polling;
}
