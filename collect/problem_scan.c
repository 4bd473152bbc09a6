#include "collect/problem_scan.h"

#include "profile/update/faults.h"

void problem_scan_run(struct problem_scan *scan, const struct check_table *check, struct model *model,
                      bool is_last)
{
    for (size_t i = 0; i < CHECK_PROBLEMS; i++) {
        if (!CHANNEL_READ(check->problems[i].is_written))
            continue;
        struct listed_problem listed = check->problems[i];
        if (listed.count > scan->counts[i] &&
            faults_add_listed(model, &listed, listed.count - scan->counts[i], is_last))
            scan->counts[i] = listed.count;
    }
    for (size_t i = 0; i < COVERAGES; i++) {
        uint64_t count = CHANNEL_READ(check->coverage[i]);
        model->problems.coverage[i] += count - scan->coverage[i];
        scan->coverage[i] = count;
    }
}
