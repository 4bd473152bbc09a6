/* When a sample finds the host converting an array, this reports the types and the size. It reads no values.
 */
#pragma once

#include "tracer/sample/raw_sample.h"
#include "tracer/target/tracees.h"

/* The thread must still be stopped, since the arrays may be freed at any time. */
void coercions_report(struct tracees *tracees, struct thread *thread, const struct raw_sample *sample);
