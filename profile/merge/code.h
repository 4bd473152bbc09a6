/* This merges what names the code: modules, stacks, sources and machine code. */
#pragma once

#include "profile/merge/part.h"

void merge_code_init(struct merger *merger);
void merge_code(struct merge_part *part);

/* Numbers the builds of each file, the oldest first. */
void merge_number_builds(struct merger *merger);

/* Two modules are one build if this is the same for both. */
uint64_t merge_identity_of(const struct model_module *module);
