/* This merges what was measured of the processes, their threads and the entries. */
#pragma once

#include "profile/merge/part.h"

void merge_sums_init(struct merger *merger);

/* The part's code must have been merged. */
void merge_sums(struct merge_part *part);
