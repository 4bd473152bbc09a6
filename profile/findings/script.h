/* These rules are about the time that scripts spend outside extensions. */
#pragma once

#include "profile/findings/rule.h"

struct script_evidence {
    uint64_t ns, in_calls_ns; /* The second is a part of the first. */
    const char *above_all;    /* It reads like ", above all at job.R:8", or is "". */
};

/* `test` returns how much of the leaf's time counts. */
struct script_evidence script_evidence_gather(const struct subject *subject,
                                              uint64_t (*test)(struct model *, const struct script_leaf *));

/* Tells whether most of the entry's time is below a loop of the user's, rather than one of a package. */
bool script_of_user_repeats(const struct subject *subject, const struct entry_row *row);

/* Returns false, and adds nothing, unless the host itself spends much time in the reference BLAS. */
bool find_reference_blas_in_script(const struct subject *subject, const char *remedy);

note_rule find_gc_pressure_in_script, warn_about_script_lines;
