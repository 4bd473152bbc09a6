/* The sampler looks at each active thread at each tick. It samples one that is blocked where it lies, and has
 * one that is running stopped. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/sample/resolver.h"
#include "tracer/target/tracees.h"

struct sampler *sampler_new(const struct tracer_options *options, struct resolver *resolver);
void sampler_free(struct sampler *sampler);

/* Returns UINT64_MAX if sampling is off. */
uint64_t sampler_next_tick(const struct sampler *sampler);

/* When this eventfd is readable, read it and call sampler_await_stop. */
int sampler_news(const struct sampler *sampler);

/* Starts the looks of the tick that is due. Call sampler_await_stop next. */
void sampler_tick(struct tracees *tracees);

/* Carries the looks forward until a thread has stopped for its sample. Returns false once the remaining ones
 * are not worth spinning for. */
bool sampler_await_stop(struct tracees *tracees, struct stop *stop);

/* A running thread is sampled in two steps. Call the first while it is stopped, and the second once it
 * runs. */
void sampler_capture(struct tracees *tracees, struct thread *thread, const registers *values);
void sampler_submit(struct tracees *tracees, struct thread *thread);

/* Call this as a thread is resumed from any stop that we began to handle at `since`. */
void sampler_note_pause(struct thread *thread, uint64_t since, bool was_only_for_a_sample);

void sampler_capture_crash(struct tracees *tracees, struct thread *thread, const registers *values,
                           int signal);

/* Settles the thread's account. Call this before its record is removed. */
void sampler_end_thread(struct tracees *tracees, struct thread *thread);

/* The view has forgotten its samples. */
void sampler_reset(struct sampler *sampler);
