/* This finds, in the text of a script, the loop that a frame is in. */
#pragma once

#include "profile/model/model.h"

/* This is a loop or, where the host keeps no lines, the function or statement around one. */
struct region {
    const char *file;          /* It is NULL if no text says where the frame is. */
    const struct block *block; /* It is NULL if there is no loop. */
};

/* The frame must be a script's. */
struct region region_of(struct model *model, const struct frame *frame);

/* Gives text such as "the loop at job.R:8". The caller frees it. */
char *region_name(struct model *model, struct region region);
