/* The sampler decides which threads to sample and when, and how much time each sample stands for. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/sample/resolver.h"
#include "tracer/target/tracees.h"

struct sampler *sampler_new(unsigned rate_hz, struct resolver *resolver);
void sampler_free(struct sampler *sampler);

/* Returns UINT64_MAX if sampling is off. */
uint64_t sampler_next_tick(const struct sampler *sampler);

/* Samples the blocked threads that matter, and asks the running ones to stop. Returns those that are
 * worth spinning for, in a list that the caller may change and that lasts until the next tick. The caller
 * zeroes `slow_stops` of each that stops during the spin. */
pid_t *sampler_tick(struct tracees *tracees, size_t *count);

/* A running thread is sampled in two steps. Call the first while it is stopped, and the second once it
 * runs. */
void sampler_capture(struct tracees *tracees, struct thread *thread, const registers *values);
void sampler_submit(struct tracees *tracees, struct thread *thread);

void sampler_capture_crash(struct tracees *tracees, struct thread *thread, const registers *values,
                           int signal);
