/* A stop that is requested from another CPU reaches a thread by an interrupt, which takes some microseconds.
 * A thread that leaves the kernel in that time sees the request there, so samples gather at system calls and
 * page faults. A timer on the thread's own CPU has no such preference.
 *
 * A preempter is a thread of ours that is pinned to one CPU. It wakes by such a timer, and holds the CPU
 * until the wait loop has requested the stop. The wait loop cannot go there itself: a thread that is resumed
 * on a busy CPU moves to an idle one, and loses its caches. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

/* Being woken by the wait loop preempts the host at a biased point. So a preempter always sleeps first, for a
 * random time with this mean. */
#define PREEMPTER_NAP (100 * MICROSECOND)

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

enum preemption {
    PREEMPTION_IS_TO_COME,
    PREEMPTION_HOLDS,
    PREEMPTION_WAS_MISSED /* The CPU was held, but the wait loop did not come in time. */
};

enum preemption preempters_state(const struct preempters *preempters, int cpu);

/* A preempter is also well placed to measure how fast its CPU runs, which on a shared machine changes from
 * one moment to the next. It does so at this interval while we keep asking. Returns the newest measurement
 * once, and otherwise 0. */
uint32_t preempters_take_speed(struct preempters *preempters, int cpu, uint64_t interval);

enum loop_state {
    LOOP_IS_ELSEWHERE,
    LOOP_POLLS,
    LOOP_SLEEPS_FOR_PREEMPTER
};

void preempters_tell(struct preempters *preempters, enum loop_state loop);

/* This eventfd counts up when a CPU comes to be held while the wait loop sleeps for that. */
int preempters_news(const struct preempters *preempters);
