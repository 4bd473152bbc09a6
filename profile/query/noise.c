#include "profile/query/noise.h"

#include "base/memory.h"

#include <math.h>

/* Among a hundred unchanged functions, two deviations would mark five. */
#define DEVIATIONS 3

/* The measured speed is that of the most sensitive code, so its error needs less allowance. */
#define SPEED_DEVIATIONS 1.5

/* No machine repeats itself exactly. One whose speed varies also has shared caches and memory, which the
 * speed does not show. */
#define LEAST_DRIFT 0.04
#define MOST_DRIFT 0.09

/* Interrupts, page faults and our own pauses add up like a random walk with steps of about this size. */
#define HICCUP (2.0 * MILLISECOND)

/* The spread among calls may be that of the inputs, so it counts as noise only up to this. */
#define MOST_CALL_NOISE 0.2

#define MOST_LOST 0.95

/* Those other causes go with a lower speed, and add about this much to its effect. */
#define WITH_OTHER_CAUSES 1.3

enum {
    FEW_SPEEDS = 8
};

/* All sizes of changes below are natural logarithms of after / before. */
struct interval {
    double low, high;
};

static double scatter_of(const struct model_entry *entry)
{
    double count = 0, sum = 0, squares = 0;
    for (unsigned bucket = 0; entry->buckets && bucket < LATENCY_BUCKETS; bucket++) {
        double calls = (double)entry->buckets[bucket], ns = (double)latency_bucket_middle(bucket);
        count += calls;
        sum += calls * ns;
        squares += calls * ns * ns;
    }
    return count > 0 ? MAX(squares - sum * sum / count, 0) : 0;
}

struct entry_evidence noise_evidence_of(const struct entry_row *row)
{
    return (struct entry_evidence){.calls = row->calls,
                                   .self_ns = row->self_ns,
                                   .cpu_ns = row->cpu_ns,
                                   .sampled_ns = row->cpu_ns + row->wait_ns + row->overhead_ns,
                                   .samples = row->samples,
                                   .worker_ns = row->worker_ns,
                                   .speeds = row->entry.speeds,
                                   .scatter = scatter_of(&row->entry)};
}

void noise_add_evidence(struct entry_evidence *sum, const struct entry_evidence *more)
{
    sum->calls += more->calls;
    sum->self_ns += more->self_ns;
    sum->cpu_ns += more->cpu_ns;
    sum->sampled_ns += more->sampled_ns;
    sum->samples += more->samples;
    sum->worker_ns += more->worker_ns;
    speeds_add(&sum->speeds, more->speeds);
    sum->scatter += more->scatter;
}

/* Samples fall at random, but only a call's two ends are in doubt. */
static double sampling_error(const struct entry_evidence *entry)
{
    double samples = (double)MAX(entry->samples, 1);
    double weight = entry->samples ? (double)entry->sampled_ns / samples : (double)entry->self_ns;
    return weight * sqrt(MIN(samples, (double)MAX(entry->calls, 2) / 2));
}

/* Gives the part of its time in which the entry was neither running nor blocked, as far as its samples tell.
 */
static struct interval gap_of(const struct entry_evidence *entry)
{
    double self = (double)MAX(entry->self_ns, 1), gap = self - (double)entry->sampled_ns;
    double error = DEVIATIONS * sampling_error(entry);
    return (struct interval){MAX(gap - error, 0) / self, MAX(gap + error, 0) / self};
}

struct run_conditions noise_conditions_of(const struct profile *profile)
{
    struct entry_evidence all = {0};
    uint64_t cpu_ns = 0;
    for (size_t i = 0; i < profile->entry_count; i++) {
        struct entry_evidence entry = noise_evidence_of(&profile->entries[i]);
        noise_add_evidence(&all, &entry);
    }
    for (size_t i = 0; i < profile->thread_count; i++)
        cpu_ns += profile->threads[i].in_scope_ns ? profile->threads[i].thread.cpu_ns : 0;
    /* The kernel does not count the time that a hypervisor takes as queueing, but it leaves a gap. */
    double queued = (double)profile->queued_ns / ((double)profile->queued_ns + (double)cpu_ns + 1);
    return (struct run_conditions){profile->taken, all.speeds, MAX(queued, gap_of(&all).low)};
}

static double mean_of(struct speeds speeds)
{
    return (double)speeds.sum / (double)speeds.count;
}

double noise_unsteadiness_of(struct speeds speeds)
{
    if (!speeds.count || !speeds.sum)
        return 0;
    double mean = mean_of(speeds);
    return sqrt(MAX((double)speeds.sum_of_squares / (double)speeds.count - mean * mean, 0)) / mean;
}

/* This is how the machine differed between two stretches of time. */
struct machine_change {
    double slowdown, error; /* The CPU's speed can have changed a time by up to this. */
    double drift;
    double more_lost; /* This much more of the later one's time was surely without a CPU. */
};

static struct machine_change machine_change_of(const struct entry_evidence evidence[2],
                                               const struct run_conditions runs[2])
{
    struct speeds speeds[2] = {evidence[0].speeds, evidence[1].speeds}, both = runs[0].speeds;
    speeds_add(&both, runs[1].speeds);
    double more_lost = gap_of(&evidence[1]).low - gap_of(&evidence[0]).low;
    if (!runs[0].speeds.count || !runs[0].speeds.sum || !runs[1].speeds.count || !runs[1].speeds.sum)
        return (struct machine_change){.drift = MOST_DRIFT, .more_lost = more_lost};
    double means[2], variance = 0;
    for (int side = 0; side < 2; side++) {
        double spread =
            noise_unsteadiness_of(speeds[side].count < FEW_SPEEDS || !speeds[side].sum ? both : speeds[side]);
        means[side] = mean_of(speeds[side].count && speeds[side].sum ? speeds[side] : runs[side].speeds);
        variance += spread * spread / (double)MAX(speeds[side].count, 1);
    }
    return (struct machine_change){log(means[0] / means[1]), SPEED_DEVIATIONS * sqrt(variance),
                                   MIN(LEAST_DRIFT + noise_unsteadiness_of(both) / 3, MOST_DRIFT), more_lost};
}

/* Code may feel all of a change in the CPU's speed, or none of it. A run that lost its CPU often came back to
 * cold caches, or to threads that had spun meanwhile, so it may be slower by as much again. */
static bool is_within_noise(struct interval change, struct machine_change machine, double other_noise)
{
    double margin = hypot(machine.drift, other_noise), wide = hypot(margin, machine.error);
    double slowdown = WITH_OTHER_CAUSES * machine.slowdown;
    return change.low <= MAX(margin, slowdown + wide) + MAX(machine.more_lost, 0) &&
           change.high >= MIN(-margin, slowdown - wide) + MIN(machine.more_lost, 0);
}

static bool has_workers(const struct entry_evidence *entry)
{
    return entry->worker_ns > entry->cpu_ns / 10;
}

/* Gives the part of its time in which the entry may have had no CPU. A starved worker holds up its caller
 * too. */
static struct interval lost_share_of(const struct entry_evidence *entry, const struct run_conditions *run)
{
    struct interval gap = gap_of(entry);
    double most = gap.low > 0 ? gap.high : MIN(gap.high, run->lost_share);
    most = has_workers(entry) ? MAX(most, 2 * run->lost_share) : most;
    return (struct interval){MIN(gap.low, MOST_LOST), MIN(most, MOST_LOST)};
}

/* A change in wall time must hold both with and without the time that was lost to other jobs. */
static struct interval change_of(double before, double after, const struct interval lost[2])
{
    double plain = log(after / before);
    return (struct interval){MIN(plain, plain + log((1 - lost[1].high) / (1 - lost[0].low))),
                             MAX(plain, plain + log((1 - lost[1].low) / (1 - lost[0].high)))};
}

static double noise_among_calls(const uint64_t total_ns[2], const struct entry_evidence evidence[2])
{
    double variance = 0;
    for (int side = 0; side < 2; side++) {
        double calls = (double)evidence[side].calls, mean = (double)total_ns[side] / calls;
        variance += calls > 1 ? evidence[side].scatter / (calls * (calls - 1) * mean * mean) : 0;
    }
    return evidence[0].calls == evidence[1].calls ? 0 : MIN(DEVIATIONS * sqrt(variance), MOST_CALL_NOISE);
}

struct entry_verdict noise_judge_entry(const uint64_t total_ns[2], const struct entry_evidence evidence[2],
                                       const struct run_conditions runs[2])
{
    struct interval lost[2] = {lost_share_of(&evidence[0], &runs[0]), lost_share_of(&evidence[1], &runs[1])};
    struct machine_change machine = machine_change_of(evidence, runs);
    double before = (double)total_ns[0], after = (double)total_ns[1],
           hiccups = sqrt(HICCUP / MAX(MAX(before, after), 1));
    double cpu[2] = {(double)evidence[0].cpu_ns, (double)evidence[1].cpu_ns};
    double cpu_error = DEVIATIONS * hypot(sampling_error(&evidence[0]), sampling_error(&evidence[1]));
    bool may_spin = has_workers(&evidence[0]) || has_workers(&evidence[1]);
    struct entry_verdict verdict = {
        .is_noise = before == after,
        .per_call_is_noise = before == after,
        .cpu_is_noise =
            fabs(cpu[1] - cpu[0]) <= cpu_error ||
            (cpu[0] && cpu[1] &&
             is_within_noise(change_of(cpu[0], cpu[1], may_spin ? lost : (struct interval[2]){{0, 0}}),
                             machine, hiccups)),
        .lost_share = {lost[0].low, lost[1].low},
        .speed_ratio = fabs(machine.slowdown) > 2 * machine.error ? exp(-machine.slowdown) : 1};
    if (!before || !after)
        return verdict;
    verdict.is_noise = verdict.per_call_is_noise =
        is_within_noise(change_of(before, after, lost), machine, hiccups);
    if (evidence[0].calls && evidence[1].calls)
        verdict.per_call_is_noise = is_within_noise(
            change_of(before / (double)evidence[0].calls, after / (double)evidence[1].calls, lost), machine,
            hypot(hiccups, noise_among_calls(total_ns, evidence)));
    return verdict;
}

bool noise_explains_function(const uint64_t ns[2], double variance, const struct entry_evidence evidence[2],
                             const struct run_conditions runs[2])
{
    double before = (double)ns[0], after = (double)ns[1], error = DEVIATIONS * sqrt(variance);
    if (fabs(after - before) <= error || !before || !after)
        return fabs(after - before) <= error;
    double change = log(after / before);
    return is_within_noise((struct interval){change, change}, machine_change_of(evidence, runs),
                           error / MAX(before, after));
}
