/* This lists the problems that the agent finds in the shared tables, and counts their repeats. */
#pragma once

#include "wire/guarded.h"
#include "wire/shared_tables.h"

/* `culprit` is the stack that did it, or NULL if only the damage was found. */
void problem_report(struct shared_tables *tables, const struct problem *problem,
                    const struct short_stack *culprit);

/* Reports what a stack has done at an address in or near a block. `problem` gives the kind, action and entry.
 */
void problem_report_about(struct shared_tables *tables, struct problem problem,
                          const struct guarded_block *block, uint64_t address,
                          const struct short_stack *culprit);
