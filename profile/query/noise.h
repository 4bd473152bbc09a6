/* This tells a change between two runs from what the machine does by itself. "Comparing" in
 * docs/recordings.md explains the rules. */
#pragma once

#include "profile/query/profile.h"

/* This is what is known of the conditions that a whole run had. */
struct run_conditions {
    bool is_sampled;
    struct speeds speeds;
    double lost_share; /* The threads in scope had no CPU for this part of the time that they wanted one. */
};

struct run_conditions noise_conditions_of(const struct profile *profile);

/* Returns the standard deviation of the speeds, as a part of their mean. */
double noise_unsteadiness_of(struct speeds speeds);

/* This is what is known of an entry in one run. Those of several builds can be added. */
struct entry_evidence {
    uint64_t calls, self_ns;
    uint64_t cpu_ns, sampled_ns, samples; /* The second also has the waiting and mextop's own time. */
    uint64_t worker_ns;
    struct speeds speeds;
    double scatter; /* This sums the squared differences of the calls' times from their mean. */
};

struct entry_evidence noise_evidence_of(const struct entry_row *row);
void noise_add_evidence(struct entry_evidence *sum, const struct entry_evidence *more);

struct entry_verdict {
    bool is_noise, per_call_is_noise, cpu_is_noise;
    double lost_share[2]; /* It surely had no CPU for this part of its time. */
    double speed_ratio;   /* Its CPU surely ran this much faster after than before, or this is 1. */
};

/* Each array has the earlier run first. */
struct entry_verdict noise_judge_entry(const uint64_t total_ns[2], const struct entry_evidence evidence[2],
                                       const struct run_conditions runs[2]);

/* `variance` is that of the difference between the two sampled times. Of the evidence, only the speeds count.
 */
bool noise_explains_function(const uint64_t ns[2], double variance, const struct entry_evidence evidence[2],
                             const struct run_conditions runs[2]);
