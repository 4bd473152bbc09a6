#include "profile/findings/notes.h"

#include "base/memory.h"
#include "profile/findings/accuracy.h"
#include "profile/findings/boundary.h"
#include "profile/findings/builds.h"
#include "profile/findings/evidence.h"
#include "profile/findings/faults.h"
#include "profile/findings/gpu.h"
#include "profile/findings/heap.h"
#include "profile/findings/imbalance.h"
#include "profile/findings/interpreted_loops.h"
#include "profile/findings/memory.h"
#include "profile/findings/merge.h"
#include "profile/findings/script.h"
#include "profile/findings/tasks.h"
#include "profile/findings/threads.h"
#include "profile/findings/vectors.h"
#include "profile/findings/warnings.h"

#include <stdlib.h>
#include <string.h>

/* Warnings are shown in this order. */
static const struct {
    const char *id;
    note_rule *apply;
    enum finding_need need;
} rules[] = {
    {"crash", find_crash, NEEDS_NOTHING},
    {"memory-error", find_memory_errors, NEEDS_CHECK},
    {"input-modified", find_modified_inputs, NEEDS_CHECK},
    {"api-off-thread", find_api_off_thread, NEEDS_CHECK},
    {"nothing-watched", find_nothing_watched, NEEDS_NOTHING},
    {"fork-hang", find_fork_hang, NEEDS_SAMPLES},
    {"stale-build", find_stale_builds, NEEDS_NOTHING},
    {"leak", find_leaks, NEEDS_HEAP},
    {"gpu-error-ignored", find_ignored_errors, NEEDS_NOTHING},
    {"gpu-leak", find_device_leaks, NEEDS_NOTHING},
    {"unoptimized", find_unoptimized, NEEDS_SAMPLES},
    {"tiny-calls", find_tiny_calls, NEEDS_TRUE_TIMES},
    {"host-copies", find_host_copies, NEEDS_TRUE_SHARES},
    {"callbacks", find_callbacks, NEEDS_TRUE_SHARES},
    {"imbalance", find_imbalance, NEEDS_TRUE_SHARES},
    {"worker-spin", find_worker_spin, NEEDS_TRUE_SHARES},
    {"oversubscribed", find_oversubscription, NEEDS_TRUE_SHARES},
    {"tiny-regions", find_tiny_regions, NEEDS_TRUE_SHARES},
    {"lock-contention", find_lock_contention, NEEDS_TRUE_SHARES},
    {"argument-copy", find_argument_copies, NEEDS_TRUE_SHARES},
    {"grows-by-copy", find_growth_by_copy, NEEDS_TRUE_SHARES},
    {"gc-pressure", find_gc_pressure, NEEDS_TRUE_SHARES},
    {"interpreted-loop", find_interpreted_loops, NEEDS_TRUE_SHARES},
    {"page-faults", find_page_faults, NEEDS_TRUE_SHARES},
    {"narrow-vectors", find_narrow_vectors, NEEDS_TRUE_SHARES},
    {"reference-blas", find_reference_blas, NEEDS_TRUE_SHARES},
    {"gpu-context-reset", find_context_resets, NEEDS_NOTHING},
    {"gpu-alloc-per-call", find_allocation_per_call, NEEDS_NOTHING},
    {"gpu-transfer-bound", find_transfer_bound, NEEDS_NOTHING},
    {"gpu-launch-bound", find_launch_bound, NEEDS_NOTHING},
    {"gpu-outlives-call", find_outliving_work, NEEDS_NOTHING},
    {"no-debug-info", find_missing_debug_info, NEEDS_SAMPLES},
    {NULL, warn_if_empty, NEEDS_NOTHING},
    {NULL, warn_about_tasks, NEEDS_NOTHING},
    {NULL, pass_on_warnings, NEEDS_NOTHING},
    {NULL, warn_if_all_ranks_wait, NEEDS_TRUE_SHARES},
    {NULL, warn_about_namesakes, NEEDS_NOTHING},
    {NULL, warn_about_idle_patterns, NEEDS_NOTHING},
    {NULL, warn_about_unchecked, NEEDS_NOTHING},
    {NULL, warn_about_heap, NEEDS_NOTHING},
    {NULL, warn_about_unjudged_memory, NEEDS_NOTHING},
    {NULL, warn_about_callers, NEEDS_NOTHING},
    {NULL, warn_about_script_lines, NEEDS_NOTHING},
    {NULL, warn_about_gpu, NEEDS_NOTHING},
    {NULL, warn_about_samples, NEEDS_NOTHING},
    {NULL, warn_about_missed_time, NEEDS_NOTHING},
    {NULL, warn_about_late_samples, NEEDS_NOTHING},
    {NULL, warn_about_kernel_bias, NEEDS_NOTHING},
    {NULL, warn_about_overhead, NEEDS_NOTHING},
    {NULL, warn_about_entries, NEEDS_NOTHING},
    {NULL, warn_about_missing_entries, NEEDS_NOTHING},
    {NULL, warn_about_queueing, NEEDS_NOTHING},
};

void notes_init(struct notes *notes, struct model *model, const struct profile *profile)
{
    *notes = (struct notes){0};
    /* The rules also read sums that are known only of all ranks together. */
    if (profile->ranks.period->is_narrowed) {
        APPEND(notes->notes, notes->count)->text =
            text_copy("This is one rank's part of the profile. Findings, percentiles, the heap and the GPU "
                      "are known only for the whole.");
        return;
    }
    struct entry_leaves *by_entry = evidence_sort_leaves(profile);
    struct subject subject = {model, profile, notes, NULL, by_entry, crowding_of(model, profile)};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        subject.id = rules[i].id;
        if (!model->settings->check || !notes_need_true_times(rules[i].need))
            rules[i].apply(&subject);
        notes->finding_count = rules[i].id ? notes->count : notes->finding_count;
    }
    evidence_free_leaves(by_entry, profile);
    notes_merge(notes);
}

void notes_done(struct notes *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        free(notes->notes[i].text);
    free(notes->notes);
    *notes = (struct notes){0};
}

bool notes_is_finding_id(const char *id)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].id && strcmp(rules[i].id, id) == 0)
            return true;
    return false;
}

enum finding_need notes_need_of_finding(const char *id)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].id && strcmp(rules[i].id, id) == 0)
            return rules[i].need;
    return NEEDS_NOTHING;
}

bool notes_have_finding(const struct notes *notes, const char *id)
{
    for (size_t i = 0; i < notes->count; i++)
        if (notes->notes[i].id && strcmp(notes->notes[i].id, id) == 0)
            return true;
    return false;
}
