/* This makes one note of several that say the same, and ranks the findings. */
#pragma once

#include "profile/findings/note.h"

void notes_merge(struct notes *notes);
