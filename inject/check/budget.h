/* Checks that need the kernel or the tracer take microseconds, and an extension may allocate a million blocks
 * a second. So each such expense gets a share of the time, and past it the cheaper checks go on alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum expense {
    EXPENSE_PAGES, /* This is for mapping, sealing and copying guarded blocks. */
    EXPENSE_WATCHPOINTS,
    EXPENSE_INPUTS,
    EXPENSES
};

bool budget_allows(enum expense expense);
void budget_charge(enum expense expense, uint64_t ns);
