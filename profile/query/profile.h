/* Every view and report starts from a profile, so that they cannot disagree. No query changes the model's
 * facts. One that takes a model that is not constant may fill its caches: names and lines of addresses,
 * frames, source text, machine code and pooled strings. */
#pragma once

#include "profile/query/profile_rows.h"

/* The period must outlive the profile. */
void profile_init(struct profile *profile, struct model *model, const struct period *period,
                  struct focus focus);
void profile_done(struct profile *profile);

/* Lists of functions have script frames only with --callers. */
enum stack_choice profile_usual_stacks(const struct model *model);

/* These return NULL if the profile has no such row. */
const struct function_row *profile_function(const struct profile *profile, uint32_t function);
const struct entry_row *profile_entry(const struct profile *profile, uint32_t entry);

/* Returns the duration that this share of an entry's timed calls did not exceed, within 1.6%. */
uint64_t profile_percentile(const struct model_entry *entry, unsigned percent);
