/* At each tick, the sampler chooses the threads that are to be looked at. */
#pragma once

#include "tracer/sample/resolver.h"
#include "tracer/target/tracees.h"

struct sampler *sampler_new(const struct tracer_options *options, struct resolver *resolver);
void sampler_free(struct sampler *sampler);

/* Returns UINT64_MAX if sampling is off. */
uint64_t sampler_next_tick(const struct sampler *sampler);

/* When this eventfd is readable, read it and carry the looks forward with looks_await_stop. */
int sampler_news(const struct sampler *sampler);

/* Starts the looks of the tick that is due. Carry them forward next. */
void sampler_tick(struct tracees *tracees);

/* Does what no thread should wait for. Call this once the looks have been carried as far as they go. */
void sampler_rest(struct tracees *tracees);

/* Call this before the thread's record is removed. */
void sampler_end_thread(struct tracees *tracees, struct thread *thread);

/* The view has forgotten its samples. */
void sampler_reset(struct sampler *sampler);
