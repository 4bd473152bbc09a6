/* This brings an older recording to today's format in memory, so that the reader knows only today's tables.
 *
 * To add a column or a table, or to change what a column means:
 *   1. Change schema.sql, and raise its user_version by one.
 *   2. Add one step to the end of `upgrade_steps` in upgrade.c: the SQL that turns the previous version's
 *      tables into the new ones. An old run did not measure a new figure, so leave it NULL unless a default
 *      is true. For example: "ALTER TABLE threads ADD COLUMN system_ns INTEGER".
 *   3. Write the column in recorder*.c. Add it to its table's SELECT in tables.c, and to that row's reader.
 *      Carry it over in profile/merge/.
 *   4. Make a sample with the new mextop: version-N.mextop and version-N.json in tests/fixtures/recordings.
 *      Profile tests/fixtures/mex/two_stages.c in Octave, without --heap. Never change an older sample.
 *   5. Describe the change in docs/recordings.md.
 * tests/unit/test_upgrade.c fails until the schema, the steps and the samples agree. */
#pragma once

#include "recording/database.h"

/* The first step turns version 1 into version 2, and so on. NULL ends the list. A step sees only tables, so
 * it need not keep the views up to date; a change to a view alone has the step "". */
extern const char *const upgrade_steps[];

/* Returns the version that the last of the steps leads to. */
uint32_t upgrade_latest_version(const char *const *steps);

/* Replaces `database` with an upgraded copy, unless it is up to date. A failure is left in the database. */
void upgrade_database(struct database *database, uint32_t version, const char *const *steps);
