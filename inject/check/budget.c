#include "inject/check/budget.h"

#include "inject/calls/agent.h"

/* Together the shares are about a ninth of the time. What has been saved up lets a short run be checked in
 * full. */
static const struct {
    uint64_t one_part_in, savings_ns;
} allowances[EXPENSES] = {
    [EXPENSE_PAGES] = {16, 30000000},
    [EXPENSE_WATCHPOINTS] = {64, 20000000},
    [EXPENSE_INPUTS] = {32, 30000000},
};

/* An expense is paid off at this time. Threads may lose each other's charges, which does no harm. */
static volatile uint64_t paid_off_at[EXPENSES];

bool budget_allows(enum expense expense)
{
    return paid_off_at[expense] <=
           agent_clock() + allowances[expense].savings_ns * allowances[expense].one_part_in;
}

void budget_charge(enum expense expense, uint64_t ns)
{
    uint64_t now = agent_clock(), before = paid_off_at[expense];
    paid_off_at[expense] = (before > now ? before : now) + ns * allowances[expense].one_part_in;
}
