/* A time account says how much time each of a thread's samples stands for, and keeps their sum in line with
 * the kernel's clocks.
 *
 * While a thread runs or sleeps without a break, those clocks give a sample's weight. Otherwise they would
 * favour the end of each burst of work, so the sample stands for the time since the last look. What such
 * estimates miss or overshoot is owed, and is paid off a little with each further estimate. */
#pragma once

#include "tracer/os/procfs.h"

enum thread_state {
    THREAD_UNKNOWN,
    THREAD_RUNNING,
    THREAD_BLOCKED
};

struct time_account {
    uint64_t last_look; /* This is 0 before the first look. */
    uint64_t last_reading;
    enum thread_state state; /* The last look found this, and we have not stopped the thread since. */
    int64_t cpu_owed_ns, wait_owed_ns;
    uint64_t paused_ns;      /* We have kept the thread stopped for this long since the last reading. */
    uint64_t passed_ns;      /* Ticks that were passed over since then stood for this long. */
    uint64_t skipped_ns;     /* Looks that were skipped stood for this much time of an unknown state. */
    uint64_t skipped_cpu_ns; /* They also stood for this much that is known to be CPU time. */
};

struct look {
    uint64_t time, period;
    enum thread_state state;
    struct thread_times growth; /* The kernel's clocks have grown by this since the last reading. */
    bool stands_for_skipped;
};

/* Starts the account afresh after a time in which the thread was not looked at. */
void account_resume(struct time_account *account, uint64_t time);

/* Returns true if the thread has been in the look's state ever since the last one. */
bool account_is_unbroken(const struct time_account *account, const struct look *look);

struct weight {
    uint64_t ns;
    uint64_t wall_ns; /* This adds the time in which the thread was kept from running. */
};

/* Returns the weight of the sample that this look takes. */
struct weight account_weigh(struct time_account *account, const struct look *look);

/* The time since the last look goes to no sample, unless the thread turns out to have run all along. */
void account_pass_over(struct time_account *account, uint64_t time);

/* The thread is known to have slept until this time, outside any call. */
void account_sleep_on(struct time_account *account, uint64_t time);

/* Leaves the time since the last look to a later sample that `stands_for_skipped`. */
void account_skip(struct time_account *account, uint64_t time);

/* Takes out and returns the CPU time that samples have fallen too far behind on to make up. */
uint64_t account_write_off(struct time_account *account, uint64_t period);
