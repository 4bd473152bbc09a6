/* This tells the user about an error. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>

static inline void complain(const struct error *error)
{
    AUTO_FREE char *safe = text_for_terminal(error->text, 2 * sizeof error->text, NULL);
    fprintf(stderr, "mextop: %s\n", safe);
}
