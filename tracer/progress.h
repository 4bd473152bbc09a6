/* This reports the calls and the CPU time of the tracees to the view. */
#pragma once

#include "tracer/target/tracees.h"

/* Sends the calls and CPU time that have come since the last report. */
void progress_report(struct tracees *tracees, struct process *process);

/* Sends only the calls that have finished. */
void progress_report_intervals(struct tracees *tracees, struct process *process);

/* Reports what is left of a thread that has ended or been detached, and removes it. */
void progress_end_thread(struct tracees *tracees, struct thread *thread);
