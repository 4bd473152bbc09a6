/* This finds how many CPUs a job may use, which on a cluster is often far fewer than the machine has. */
#pragma once

#include <sched.h>
#include <stdbool.h>

struct allowed_cpus {
    cpu_set_t set;  /* Threads may each be pinned to one CPU, so this unites their sets. */
    unsigned quota; /* Their control group gets the time of this many CPUs, or this is 0. */
    bool knows_quota;
};

/* Takes in one more thread of the job, and returns the count so far. That is 0 if it is not known. */
unsigned allowed_cpus_add(struct allowed_cpus *cpus, pid_t tid);
