/* A look finds out what a thread is doing. A blocked thread is sampled where it lies, and a running one is
 * asked to stop, once its preempter has come if it needs one. */
#pragma once

#include "tracer/target/tracees.h"

/* Carries the looks forward until a thread has stopped for its sample. Returns false once the remaining ones
 * are not worth spinning for. */
bool looks_await_stop(struct tracees *tracees, struct stop *stop);

/* Sets the preempters for the looks to come. */
void looks_plan_preemptions(struct tracees *tracees);

void looks_drop_finished(struct sampler *sampler);
