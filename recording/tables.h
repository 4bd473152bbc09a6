/* This reads a recording's tables into a model. */
#pragma once

#include "base/progress.h"
#include "recording/reader.h"

/* Fills the model, and trusts no value. A failure is left in the database. */
void tables_read(struct database *database, struct run_settings *settings, struct model *model,
                 struct reading reading, struct progress *progress);
