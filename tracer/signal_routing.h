/* The kernel gives a process's signal to its main thread where it can. Under a tracer, any thread that
 * leaves a stop may take the signal first. R relies on the rule, since its SIGINT handler jumps onto the main
 * thread's stack. */
#pragma once

#include "tracer/target/tracees.h"

/* Returns the signal to resume the thread with, which is 0 where the main thread gets it instead. */
int signal_routing_decide(const struct thread *thread, int signal);
