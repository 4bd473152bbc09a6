/* Opens a recording that SQLite could read only by writing to it or beside it, from a temporary copy.
 * That is one with the journal of an update that a kill cut short, or one that another program has switched
 * to a write-ahead log. */
#pragma once

#include "base/error.h"
#include "recording/database.h"

/* Replaces `database` with the recovered copy, whose files are gone by the time that this returns. False if
 * no copy could be made; any other failure is left in the database. */
bool recovery_open_copy(struct database *database, const char *path, struct error *error);
