/* The rules behind the notes. Their table is in notes.c. */
#pragma once

#include "profile/findings/notes.h"

struct subject {
    struct model *model;
    const struct profile *profile;
    struct notes *notes;
    const char *id;
};

/* Takes over the text. */
struct note *add_note(const struct subject *subject, char *text);
void add_finding(const struct subject *subject, const char *entry, uint64_t at_stake_ns, char *text);

/* The caller frees it. */
char *list_names(const char *const *names, size_t count);

typedef void note_rule(const struct subject *subject);

/* findings.c */
note_rule find_nothing_watched, find_missing_debug_info, find_unoptimized, find_stale_builds, find_tiny_calls,
    find_host_copies, find_callbacks, find_worker_spin, find_reference_blas;

/* findings_heap.c */
note_rule find_leaks, warn_about_unjudged_memory, warn_about_heap;

/* findings_gpu.c */
note_rule find_context_resets, find_allocation_per_call, find_transfer_bound, find_launch_bound,
    find_outliving_work, find_ignored_errors, find_device_leaks;

/* warnings.c */
note_rule warn_about_crash, warn_if_empty, pass_on_warnings, warn_about_namesakes, warn_about_callers,
    warn_about_gpu, warn_about_samples, warn_about_entries, warn_about_missing_entries, warn_about_queueing;
