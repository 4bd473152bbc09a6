/* This uses a temporary copy to open a recording that SQLite could read only by writing to it or beside it.
 * Such a recording has the journal of an update that a kill cut short, or another program has switched it to
 * a write-ahead log. */
#pragma once

#include "base/error.h"
#include "recording/database.h"

/* Replaces `database` with the recovered copy, whose files are gone by the time that this returns. Returns
 * false if no copy could be made; any other failure is left in the database. */
bool recovery_open_copy(struct database *database, const char *path, struct error *error);
