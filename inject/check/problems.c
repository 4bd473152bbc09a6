#include "inject/check/problems.h"

static uint64_t add_to_hash(uint64_t hash, const struct short_stack *stack)
{
    for (unsigned i = 0; i < PROBLEM_FRAMES && stack->frames[i]; i++)
        hash = ((hash ^ hash >> 29) + stack->frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash + 1;
}

/* The tracer then tells the view of these modules. */
static void mark_modules(struct shared_tables *tables, const struct short_stack *stack)
{
    for (unsigned i = 0; i < PROBLEM_FRAMES && stack->frames[i]; i++)
        tables->is_in_use[(stack->frames[i] >> HEAP_ADDRESS_BITS) % LISTED_MODULE_IDS] = true;
    CHANNEL_ADD(tables->modules_in_use, 1);
}

void problem_report(struct shared_tables *tables, const struct problem *problem,
                    const struct short_stack *culprit)
{
    static const struct short_stack unknown;
    culprit = culprit ?: &unknown;
    uint64_t what = (uint64_t)problem->entry << 24 | (uint64_t)problem->argument << 16 |
                    (uint64_t)problem->action << 8 | problem->kind;
    uint64_t hash =
        add_to_hash(add_to_hash(add_to_hash(what, culprit), &problem->allocated), &problem->freed) ?: 1;
    for (unsigned i = 0; i < CHECK_PROBLEMS; i++) {
        struct listed_problem *row = &tables->check.problems[((hash >> 32) + i) % CHECK_PROBLEMS];
        uint64_t found = 0;
        if (__atomic_compare_exchange_n(&row->hash, &found, hash, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE)) {
            row->problem = *problem;
            row->culprit = *culprit;
            mark_modules(tables, culprit);
            mark_modules(tables, &problem->allocated);
            mark_modules(tables, &problem->freed);
            CHANNEL_WRITE(row->is_written, true);
        } else if (found != hash) {
            continue;
        }
        CHANNEL_ADD(row->count, 1);
        return;
    }
    CHANNEL_ADD(tables->check.coverage[COVERAGE_LOST_PROBLEMS], 1);
}

void problem_report_about(struct shared_tables *tables, struct problem problem,
                          const struct guarded_block *block, uint64_t address,
                          const struct short_stack *culprit)
{
    guarded_describe(block, tables->check.run, address, &problem);
    problem_report(tables, &problem, culprit);
}
