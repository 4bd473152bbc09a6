/* A stop that is requested from another CPU reaches a thread by an interrupt, which takes some microseconds.
 * A thread that leaves the kernel in that time sees the request there, so samples gather at system calls and
 * page faults. A timer on the thread's own CPU has no such preference.
 *
 * A preempter is a thread of ours that is pinned to one CPU. It wakes by such a timer, and holds the CPU
 * until the wait loop has requested the stop. The wait loop cannot go there itself: a thread that is resumed
 * on a busy CPU moves to an idle one, and loses its caches. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct preempters;

struct preempters *preempters_new(void);
void preempters_free(struct preempters *preempters);

/* Starts the CPU's preempter if need be. This fails for a CPU outside our cpuset, for one. */
bool preempters_can_run(struct preempters *preempters, int cpu);

/* Asks for a CPU to be held at about that time. Of several requests, the earliest counts. */
void preempters_request(struct preempters *preempters, int cpu, uint64_t time);

/* Replaces the previous requests by those made since the last commit. A CPU is let go once its time changes.
 */
void preempters_commit(struct preempters *preempters);

bool preempters_hold(const struct preempters *preempters, int cpu);

/* This eventfd counts up when a CPU comes to be held, except while the wait loop says that it is polling. */
int preempters_news(const struct preempters *preempters);
void preempters_set_polling(struct preempters *preempters, bool is_polling);
