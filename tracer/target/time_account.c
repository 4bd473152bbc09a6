#include "tracer/target/time_account.h"

#include "base/clock.h"
#include "base/memory.h"

enum {
    /* A debt is spread over about this many samples, so that where a sample falls hardly affects its weight.
     */
    INSTALMENTS = 8,
    LARGEST_CORRECTION = 4,
    /* A larger debt, in periods, would be paid by code that had no part in it. */
    LARGEST_DEBT = 64,
    /* An estimate exceeds what the clocks allow by no more periods than this, however late its look. */
    SLACK = 2,
    SLACK_WITH_SKIPPED = 8,
};

void account_resume(struct time_account *account, uint64_t time)
{
    account->last_look = account->last_reading = time;
    account->state = THREAD_UNKNOWN;
    account->wait_owed_ns = 0;
    account->paused_ns = account->passed_ns = 0;
}

/* The tolerance covers the kernel's share of our own pause. */
bool account_is_unbroken(const struct time_account *account, const struct look *look)
{
    uint64_t wall = clock_between(account->last_reading, look->time);
    uint64_t ready = look->growth.cpu_ns + look->growth.queued_ns;
    uint64_t tolerance = wall / 16 + account->paused_ns;
    return look->state == account->state &&
           (look->state == THREAD_RUNNING ? ready + tolerance > wall && ready < wall + tolerance
                                          : !look->growth.runs && !ready);
}

static double corrected(double estimate, double share, int64_t owed, uint64_t slack)
{
    estimate = MIN(estimate, (double)MAX(owed, 0) + (double)slack);
    double weight = estimate + share * ((double)owed - estimate) / INSTALMENTS;
    return MAX(estimate / LARGEST_CORRECTION, MIN(weight, estimate * LARGEST_CORRECTION));
}

struct weight account_weigh(struct time_account *account, const struct look *look)
{
    uint64_t wall = clock_between(account->last_reading, look->time), cpu = look->growth.cpu_ns,
             ready = cpu + look->growth.queued_ns;
    bool is_running = look->state == THREAD_RUNNING, is_exact = account_is_unbroken(account, look);
    account->cpu_owed_ns += (int64_t)cpu;
    if (!is_running || !is_exact)
        account->wait_owed_ns += (int64_t)clock_between(ready + account->paused_ns, wall);

    /* Time spent queueing for a CPU is neither work nor waiting. */
    double share = is_running && ready ? (double)cpu / (double)(is_exact ? wall : ready) : 1;
    if (is_running && is_exact) {
        uint64_t settled = (uint64_t)(share * (double)account->skipped_ns);
        account->skipped_cpu_ns += settled;
        account->cpu_owed_ns -= (int64_t)settled;
        account->skipped_ns = 0;
    }
    uint64_t interval = clock_between(account->last_look, look->time) + (is_exact ? account->passed_ns : 0);
    uint64_t skipped = look->stands_for_skipped ? account->skipped_ns : 0;
    int64_t *owed = is_running ? &account->cpu_owed_ns : &account->wait_owed_ns;
    double estimate = share * (double)(interval + skipped);
    uint64_t slack = look->period * (skipped ? SLACK_WITH_SKIPPED : SLACK);
    uint64_t weight = (uint64_t)(is_exact ? estimate : corrected(estimate, share, *owed, slack));
    *owed -= (int64_t)weight;

    account->skipped_ns -= skipped;
    if (is_running && look->stands_for_skipped) {
        weight += account->skipped_cpu_ns;
        account->skipped_cpu_ns = 0;
    }
    account->last_look = account->last_reading = look->time;
    account->state = look->state;
    account->paused_ns = account->passed_ns = 0;
    return (struct weight){weight, weight + (uint64_t)(MAX(1 - share, 0) * (double)interval)};
}

void account_pass_over(struct time_account *account, uint64_t time)
{
    account->passed_ns += clock_between(account->last_look, time);
    account->last_look = MAX(account->last_look, time);
}

void account_sleep_on(struct time_account *account, uint64_t time)
{
    account->last_look = account->last_reading = time;
    account->skipped_ns = account->passed_ns = 0;
}

void account_skip(struct time_account *account, uint64_t time)
{
    account->skipped_ns += clock_between(account->last_look, time);
    account->last_look = time;
}

uint64_t account_write_off(struct time_account *account, uint64_t period)
{
    int64_t limit = (int64_t)(period * LARGEST_DEBT), excess = MAX(account->cpu_owed_ns - limit, 0);
    account->cpu_owed_ns = MAX(account->cpu_owed_ns - excess, -limit);
    account->wait_owed_ns = MAX(MIN(account->wait_owed_ns, limit), -limit);
    return (uint64_t)excess;
}
