/* This is how the wait loop sleeps. It wakes twice for each sample, often on the host's CPU. So its timer
 * stays set from one sleep to the next, since setting a timer is slow in a virtual machine.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct waiter {
    int poller, signals, timer;
    int socket, preempters; /* The waiter does not own these. */
    uint64_t deadline;
    int cpu; /* The timer was set on this CPU, and fires there. */
};

struct news {
    bool must_end, has_reset, has_preempter;
    bool has_stops;
    pid_t stopped; /* This is one of the threads that have stopped, or 0. */
};

/* `socket` leads to the view, and `preempters` is an eventfd. Call waiter_done even if this fails. */
bool waiter_init(struct waiter *waiter, int socket, int preempters);
void waiter_done(struct waiter *waiter);

struct news waiter_wait(struct waiter *waiter, uint64_t deadline);
