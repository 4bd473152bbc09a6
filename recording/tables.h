/* Reading a recording's tables. */
#pragma once

#include "base/progress.h"
#include "recording/database.h"
#include "recording/recording.h"

/* Fills the model, and trusts no value. A failure is left in the database. */
void tables_read(struct database *database, struct recording *recording, struct progress *progress);

void tables_reject(struct database *database, const char *reason);
