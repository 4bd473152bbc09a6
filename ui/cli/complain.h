/* This tells the user about an error. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "tracer/options.h"
#include "ui/export/output.h"

#include <stdio.h>

static inline void complain(const struct error *error)
{
    AUTO_FREE char *safe = text_for_terminal(error->text, 2 * sizeof error->text, NULL);
    fprintf(stderr, "mextop: %s\n", safe);
}

static inline void complain_if_diverted(const struct output *output)
{
    if (!output->file.is_diverted)
        return;
    struct error note;
    fail(&note,
         "%s was written by another process during this run, so this output is in %s. For one profile of a "
         "parallel job, use --job FOLDER",
         output->path, output->file.path);
    complain(&note);
}

/* Returns mextop's exit status. */
static inline int give_up(const struct error *error)
{
    complain(error);
    return EXIT_MEXTOP_FAILED;
}
