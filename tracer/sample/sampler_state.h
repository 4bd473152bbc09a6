/* The sampler's three files share this: sampler.c chooses the threads, looks.c gets them stopped, and
 * samples.c makes the samples. */
#pragma once

#include "tracer/sample/capture.h"
#include "tracer/sample/preempter.h"
#include "tracer/sample/ticks.h"

/* The channel shows without a stop that an interpreter's thread is between calls, which is nearly always the
 * host's own time. Only one such look in this many is made, and stands for the others too. */
enum {
    LOOKS_FOR_ONE_BETWEEN_CALLS = TICKS_PLANNED
};

struct sampler {
    struct ticks ticks;
    size_t running_count, sleeping_count; /* This many threads were looked at in the last tick. */
    uint64_t script_cost_ns; /* Reading a script stack has lately taken this long at each tick. */
    uint64_t slow_ticks;     /* The number of threads has lengthened the period this often. */

    struct preempters *preempters;
    int cpu;               /* The wait loop last woke on this CPU. */
    bool shares_cpu;       /* A thread of the host's was running there. */
    int64_t lateness;      /* The wait loop usually wakes this long after a tick. */
    struct thread **looks; /* These threads' looks are under way. */
    size_t look_count;

    struct capture *capture;
    struct raw_sample *pending; /* This has been captured, and has yet to be submitted. */
    bool is_weighed;
};

/* Compilers and a host's other helpers are not sampled. If the loader has no hook, only a sample's stop can
 * find that a process has become of interest. */
static inline bool process_is_sampled(const struct tracees *tracees, const struct process *process)
{
    return process->arguments && (!tracees->has_interest || process->announced_interest ||
                                  process->space->sync.waits_for_a_stop || process->pid == tracees->root);
}

/* The tick fell while the thread stood still for us, so it stands for no time of the host's. Taking the
 * sample late would favour the code that follows our stops. */
static inline void pass_over_tick(const struct sampler *sampler, struct thread *thread)
{
    account_pass_over(&thread->sampling.account, sampler->ticks.latest);
}
