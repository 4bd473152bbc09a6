/* This puts the make-up of a hot loop into words. */
#pragma once

#include "profile/query/profile.h"

/* Describes the loop that profile_makeup finds, or returns NULL. The caller frees the text. */
char *word_makeup(const struct profile *profile, struct model *model, uint32_t place, uint32_t function);
