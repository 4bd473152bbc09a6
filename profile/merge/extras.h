/* This merges the timeline, the GPU, the heap, the faults and the callers. */
#pragma once

#include "profile/merge/part.h"

/* The part's code and sums must have been merged. */
void merge_extras(struct merge_part *part);
